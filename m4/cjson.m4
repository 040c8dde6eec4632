AC_DEFUN([TIMEM_CJSON], [
AC_ARG_WITH([cjson], [AS_HELP_STRING([--with-cjson=DIR],
                                     [where cJSON is installed, or its source, to compile it in])])
CJSON_FILE=
AS_CASE([$with_cjson],
  [no], [AC_MSG_ERROR([timem cannot be built without cJSON])],
  [yes|""], [PKG_CHECK_MODULES([CJSON], [libcjson >= 1.7.13], [],
    [AC_MSG_ERROR([cJSON 1.7.13 or later is needed: install libcjson-dev, or give --with-cjson=DIR])])],
  [timem_dir=`cd "$with_cjson" && pwd` || AC_MSG_ERROR([--with-cjson: no folder $with_cjson])
   AS_IF([test -e "$timem_dir/cJSON.c"], [
     CJSON_FILE=$timem_dir/cJSON.c
     CJSON_CFLAGS="-I$timem_dir"
   ], [test -e "$timem_dir/include/cjson/cJSON.h"], [
     CJSON_CFLAGS="-I$timem_dir/include/cjson"
     AS_IF([ls "$timem_dir"/lib64/libcjson.* >/dev/null 2>&1], [timem_dir=$timem_dir/lib64],
           [timem_dir=$timem_dir/lib])
     CJSON_LIBS="-L$timem_dir -Wl,-rpath,$timem_dir -lcjson"
   ], [AC_MSG_ERROR([--with-cjson: neither cJSON.c nor include/cjson/cJSON.h is in $with_cjson])])])
AC_SUBST([CJSON_FILE])
AM_CONDITIONAL([COMPILE_CJSON], [test -n "$CJSON_FILE"])
TIMEM_SUMMARY([cJSON], [yes (${CJSON_FILE:-$CJSON_LIBS})])
])
