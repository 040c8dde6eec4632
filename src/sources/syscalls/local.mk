libtimem_a_SOURCES += src/sources/syscalls/attach.c
libtimem_a_SOURCES += src/sources/syscalls/calls.c
libtimem_a_SOURCES += src/sources/syscalls/calls.h
libtimem_a_SOURCES += src/sources/syscalls/decode.c
libtimem_a_SOURCES += src/sources/syscalls/decode.h
libtimem_a_SOURCES += src/sources/syscalls/filter.c
libtimem_a_SOURCES += src/sources/syscalls/filter.h
libtimem_a_SOURCES += src/sources/syscalls/inspect.c
libtimem_a_SOURCES += src/sources/syscalls/inspect.h
libtimem_a_SOURCES += src/sources/syscalls/call_log.c
libtimem_a_SOURCES += src/sources/syscalls/call_log.h
libtimem_a_SOURCES += src/sources/syscalls/registers.c
libtimem_a_SOURCES += src/sources/syscalls/registers.h
libtimem_a_SOURCES += src/sources/syscalls/source.c
libtimem_a_SOURCES += src/sources/syscalls/tracees.h
libtimem_a_SOURCES += src/sources/syscalls/tracer.c

unit_test_sources += tests/unit/trace.c

check_PROGRAMS += tests/helpers/calls tests/helpers/ptrace_shim.so
tests_helpers_calls_LDADD =
tests_helpers_ptrace_shim_so_SOURCES = tests/helpers/ptrace_shim.c
tests_helpers_ptrace_shim_so_CFLAGS = $(AM_CFLAGS) -fPIC
tests_helpers_ptrace_shim_so_LDFLAGS = -shared
tests_helpers_ptrace_shim_so_LDADD =
unit_test_sources += tests/unit/file_totals.c
