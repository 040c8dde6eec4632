AC_PREREQ([2.69])
AC_INIT([timem], [1.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_SRCDIR([src/cli/timem.c])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_AWK
AC_PROG_SED
PKG_PROG_PKG_CONFIG
AS_IF([test "$ARFLAGS" = ""], [ARFLAGS=cr])
AC_SUBST([ARFLAGS])

AC_CANONICAL_HOST
AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([timem runs on Linux only])])

AC_SEARCH_LIBS([timer_create], [rt])
AC_SEARCH_LIBS([dlopen], [dl])

TIMEM_WARNINGS
TIMEM_LINKING
TIMEM_CJSON
TIMEM_MD
TIMEM_COUNTERS
TIMEM_PROFILE
TIMEM_TRACE
TIMEM_REPORT
TIMEM_PLOT
TIMEM_SLURM
TIMEM_TESTS

# Without --prefix, make chooses one: only it knows whether root runs `make install`.
destination=$prefix
AS_IF([test "$prefix" = NONE], [
    prefix='${default_prefix}'
    destination='/usr/local, or ~/.local if that cannot be written'])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AS_ECHO(["
timem $PACKAGE_VERSION will be installed in $destination
$timem_summary
"])
