AC_DEFUN([TIMEM_WARNINGS], [
WARNING_CFLAGS="-Wall -Wextra"
AC_ARG_ENABLE([strict], [AS_HELP_STRING([--enable-strict], [more warnings, and all are errors])])
AS_IF([test "$enable_strict" = yes], [
  WARNING_CFLAGS="$WARNING_CFLAGS -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes"
  WARNING_CFLAGS="$WARNING_CFLAGS -Wformat=2 -Wvla -Wwrite-strings -Wundef"])
AC_SUBST([WARNING_CFLAGS])
])
