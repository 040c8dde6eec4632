# dygraphs, which is copied into timem-report and from there into each HTML plot. Sets
# DYGRAPHS_SCRIPT and DYGRAPHS_LICENCE to its files, or to nothing.
AC_DEFUN([TIMEM_PLOT], [
AC_ARG_WITH([dygraphs],
            [AS_HELP_STRING([--with-dygraphs@<:@=DIR@:>@],
                            [use dygraph.min.js (version 2) from DIR, for HTML plots])],
            [], [with_dygraphs=check])
DYGRAPHS_SCRIPT= DYGRAPHS_LICENCE=
timem_state="no (left out)"
AS_IF([test "$with_dygraphs" != no], [
  AS_CASE([$with_dygraphs],
    [yes|check], [timem_dir=/usr/share/javascript/dygraphs],
    [timem_dir=`cd "$with_dygraphs" && pwd` ||
       AC_MSG_ERROR([--with-dygraphs: no folder $with_dygraphs])])
  AC_MSG_CHECKING([for dygraphs])
  for timem_file in "$timem_dir/dist/dygraph.min.js" "$timem_dir/dygraph.min.js"; do
    test -r "$timem_file" && DYGRAPHS_SCRIPT=$timem_file
  done
  AC_MSG_RESULT([${DYGRAPHS_SCRIPT:-no}])
  AS_IF([test -n "$DYGRAPHS_SCRIPT"], [
    timem_state="yes ($DYGRAPHS_SCRIPT)"
    # The script's first line names its licence; the page gets the full text too where there is one.
    for timem_file in "$timem_dir/../../doc/libjs-dygraphs/copyright" "$timem_dir/../LICENSE.txt" \
                      "$timem_dir/LICENSE.txt"; do
      grep dygraphs "$timem_file" >/dev/null 2>&1 && DYGRAPHS_LICENCE=$timem_file
    done
  ], [test "$with_dygraphs" = check],
  [timem_state="no (needs libjs-dygraphs, or --with-dygraphs=DIR)"],
  [AC_MSG_ERROR([--with-dygraphs: no dygraph.min.js in $timem_dir (Debian: libjs-dygraphs)])])
])
AC_SUBST([DYGRAPHS_SCRIPT])
AC_SUBST([DYGRAPHS_LICENCE])
TIMEM_SUMMARY([HTML plots], [$timem_state])
])
