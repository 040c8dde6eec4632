AC_DEFUN([TIMEM_CJSON], [
AC_ARG_WITH([cjson], [AS_HELP_STRING([--with-cjson=DIR], [where cJSON is installed])])
AS_CASE([$with_cjson],
  [no], [AC_MSG_ERROR([timem cannot be built without cJSON])],
  [yes|""], [PKG_CHECK_MODULES([CJSON], [libcjson >= 1.7.13], [],
    [AC_MSG_ERROR([cJSON 1.7.13 or later is needed: install libcjson-dev, or give --with-cjson=DIR])])],
  [AS_IF([test -e "$with_cjson/include/cjson/cJSON.h"], [],
         [AC_MSG_ERROR([--with-cjson: no $with_cjson/include/cjson/cJSON.h])])
   with_cjson=`cd "$with_cjson" && pwd`
   timem_dir=$with_cjson/lib
   AS_IF([ls "$with_cjson"/lib64/libcjson.* >/dev/null 2>&1], [timem_dir=$with_cjson/lib64])
   CJSON_CFLAGS="-I$with_cjson/include/cjson"
   CJSON_LIBS="-L$timem_dir -Wl,-rpath,$timem_dir -lcjson"])
TIMEM_SUMMARY([cJSON], [yes ($CJSON_LIBS)])
])
