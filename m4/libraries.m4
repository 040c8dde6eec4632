# TIMEM_SUMMARY(FEATURE, STATE): one line of configure's closing summary.
AC_DEFUN([TIMEM_SUMMARY], [
timem_summary="$timem_summary
`printf '  %-36s %s' "$1:" "$2"`"
])

# TIMEM_LIBRARY(option, PREFIX, header, library, function, feature, Debian package)
#
# An optional library, with --with-OPTION=DIR and --without-OPTION. Sets have_OPTION to yes or no.
# If it is found: HAVE_PREFIX (a macro and a conditional), PREFIX_CPPFLAGS, PREFIX_LIBS for linking
# to it, and the macro PREFIX_LIBRARY, the file to give dynlib_load instead. A variable
# PREFIX_FOLDER says where that file will be at run time, if not where it is now.
AC_DEFUN([TIMEM_LIBRARY], [
AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1@<:@=DIR@:>@], [use lib$4, for $6])],
            [timem_where=$withval], [timem_where=check])
AS_TR_SH([have_$1])=no
timem_state="no (left out)"
AS_IF([test "$timem_where" != no], [
  timem_dir= timem_cppflags= timem_ldflags=
  AS_CASE([$timem_where], [yes|check], [], [
    timem_dir=`cd "$timem_where" && pwd` || AC_MSG_ERROR([--with-$1: no folder $timem_where])
    timem_cppflags="-I$timem_dir/include"
    AS_IF([test -e "$timem_dir/lib64/lib$4.so"], [timem_dir=$timem_dir/lib64],
          [timem_dir=$timem_dir/lib])
    timem_ldflags="-L$timem_dir -Wl,-rpath,$timem_dir"])
  timem_saved_cppflags=$CPPFLAGS timem_saved_libs=$LIBS
  CPPFLAGS="$timem_cppflags $CPPFLAGS" LIBS="$timem_ldflags -l$4 $LIBS"
  AC_MSG_CHECKING([for lib$4])
  timem_file=
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <$3>]], [[void *volatile f = (void *)$5; return !f;]])],
    [timem_file=`readelf -d conftest$EXEEXT | $SED -n 's/.*NEEDED.*\@<:@\(lib$4@<:@.-@:>@.*\)\@:>@.*/\1/p'`])
  CPPFLAGS=$timem_saved_cppflags LIBS=$timem_saved_libs
  AC_MSG_RESULT([${timem_file:-no}])
  AS_IF([test -n "$timem_file"], [
    AS_IF([test -n "$$2_FOLDER"], [timem_file=$$2_FOLDER/$timem_file],
          [test -n "$timem_dir" && test -e "$timem_dir/$timem_file"],
          [timem_file=$timem_dir/$timem_file])
    AS_TR_SH([have_$1])=yes
    timem_state="yes ($timem_file)"
    $2_CPPFLAGS=$timem_cppflags
    $2_LIBS="$timem_ldflags -l$4"
    AC_DEFINE([HAVE_$2], [1], [Whether lib$4 is there.])
    AC_DEFINE_UNQUOTED([$2_LIBRARY], ["$timem_file"], [The file to load for lib$4.])
  ], [test "$timem_where" = check], [timem_state="no (needs $7, or --with-$1=DIR)"],
  [AC_MSG_ERROR([--with-$1: no $3 with a shared lib$4 (Debian: $7)])])
])
AC_SUBST([$2_CPPFLAGS])
AC_SUBST([$2_LIBS])
AM_CONDITIONAL([HAVE_$2], [test "$AS_TR_SH([have_$1])" = yes])
TIMEM_SUMMARY([$6], [$timem_state])
])
