AC_DEFUN([TIMEM_REPORT], [
TIMEM_LIBRARY([zlib], [ZLIB], [zlib.h], [z], [inflate], [gzipped recordings and pprof], [zlib1g-dev])
])
