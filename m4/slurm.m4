# The plug-in takes its functions from the Slurm program that loads it, so only the header is needed.
AC_DEFUN([TIMEM_SLURM], [
AC_ARG_WITH([slurm], [AS_HELP_STRING([--with-slurm@<:@=DIR@:>@], [build the plug-in for this Slurm])],
            [], [with_slurm=check])
AS_CASE([$with_slurm], [yes|no|check], [], [SLURM_CPPFLAGS="-isystem $with_slurm/include"])
timem_saved_cppflags=$CPPFLAGS CPPFLAGS="$SLURM_CPPFLAGS $CPPFLAGS"
have_slurm=no timem_state="no (left out)"
AS_IF([test "$with_slurm" != no], [
  AC_CHECK_DECL([spank_prepend_task_argv], [have_slurm=yes timem_state=yes],
    [timem_state="no (needs libslurm-dev 23.11 or later, or --with-slurm=DIR)"
     test "$with_slurm" = check || AC_MSG_ERROR([--with-slurm: no slurm/spank.h of 23.11 or later])],
    [[#include <stdint.h>
#include <slurm/spank.h>]])])
CPPFLAGS=$timem_saved_cppflags
AC_SUBST([SLURM_CPPFLAGS])
AM_CONDITIONAL([HAVE_SLURM], [test $have_slurm = yes])
TIMEM_SUMMARY([the Slurm plug-in], [$timem_state])
])
