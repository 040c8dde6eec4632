AC_DEFUN([TIMEM_TESTS], [
PKG_CHECK_MODULES([CRITERION], [criterion], [have_criterion=yes],
                  [have_criterion="no (needs libcriterion-dev)"])
AM_CONDITIONAL([HAVE_CRITERION], [test "$have_criterion" = yes])
TIMEM_SUMMARY([unit tests], [$have_criterion])

AC_ARG_VAR([PYTHON], [a Python with pytest and jsonschema, for the command-line tests])
AC_MSG_CHECKING([for a Python with pytest and jsonschema])
timem_python=
for timem_candidate in $PYTHON /usr/bin/python3 python3; do
  AS_IF(["$timem_candidate" -c 'import pytest, jsonschema' 2>/dev/null],
        [timem_python=$timem_candidate; break])
done
PYTHON=$timem_python
AC_MSG_RESULT([${PYTHON:-no}])
AS_IF([test -n "$PYTHON"], [timem_state=yes],
      [timem_state="no (needs python3-pytest and python3-jsonschema)"])
TIMEM_SUMMARY([command-line tests], [$timem_state])
])
