# Packed relocations spare timem 44 KiB that it would read at every start. A loader from before
# glibc 2.36 cannot apply them, and some linkers (mold 1.10) pack them in a way that no loader takes.
AC_DEFUN([TIMEM_LINKING], [
PACKING_LDFLAGS=-Wl,-z,pack-relative-relocs
timem_ldflags=$LDFLAGS
LDFLAGS="$LDFLAGS $PACKING_LDFLAGS -Wl,--fatal-warnings"
AC_RUN_IFELSE([AC_LANG_PROGRAM([[#include <features.h>]],
    [[_Static_assert(__GLIBC_PREREQ(2, 36), "");]])], [], [PACKING_LDFLAGS=], [PACKING_LDFLAGS=])
LDFLAGS=$timem_ldflags
AC_SUBST([PACKING_LDFLAGS])
])
