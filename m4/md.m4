AC_DEFUN([TIMEM_MD], [
TIMEM_LIBRARY([md], [MD], [md5.h], [md], [MD5Init], [%m in output names], [libmd-dev])
])
