AC_DEFUN([TIMEM_PROFILE], [
TIMEM_LIBRARY([libdw], [LIBDW], [elfutils/libdw.h], [dw], [dwarf_getcfi_elf],
              [Stack sampling (--profile)], [libdw-dev])
AS_CASE([$host_cpu], [x86_64|aarch64], [can_unwind=$have_libdw], [can_unwind=no])
AM_CONDITIONAL([CAN_UNWIND], [test "$can_unwind" = yes])

TIMEM_LIBRARY([protobuf-c], [PROTOBUF_C], [protobuf-c/protobuf-c.h], [protobuf-c],
              [protobuf_c_message_pack], [pprof export: protobuf-c], [libprotobuf-c-dev])
AC_ARG_VAR([PROTOC_C], [protobuf-c's compiler, for the pprof export])
have_pprof=no
AS_IF([test "$have_protobuf_c" = yes], [
  AC_PATH_PROG([PROTOC_C], [protoc-c], [], [$with_protobuf_c/bin$PATH_SEPARATOR$PATH])
  AS_IF([test -n "$PROTOC_C"], [
    have_pprof=yes
    AC_DEFINE([HAVE_PPROF], [1], [Whether protobuf-c and its compiler are there.])
  ], [test -n "$with_protobuf_c"],
  [AC_MSG_ERROR([--with-protobuf-c: no protoc-c (Debian: protobuf-c-compiler)])])
  TIMEM_SUMMARY([pprof export: protoc-c], [${PROTOC_C:-no (needs protobuf-c-compiler)}])
])
AM_CONDITIONAL([HAVE_PPROF], [test "$have_pprof" = yes])
])
