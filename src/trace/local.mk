libtimem_a_SOURCES += \
	src/trace/attach.c \
	src/trace/calls.c \
	src/trace/calls.h \
	src/trace/columns.c \
	src/trace/decode.c \
	src/trace/decode.h \
	src/trace/filter.c \
	src/trace/filter.h \
	src/trace/inspect.c \
	src/trace/inspect.h \
	src/trace/ledger.c \
	src/trace/ledger.h \
	src/trace/names.c \
	src/trace/registers.c \
	src/trace/registers.h \
	src/trace/source.c \
	src/trace/tracees.h \
	src/trace/tracer.c \
	src/trace/waits.c \
	src/formats/sections/syscalls.c \
	src/formats/sections/waits.c \
	src/analyze/export/parquet.c

unit_test_sources += tests/unit/trace.c

check_PROGRAMS += tests/helpers/calls tests/helpers/ptrace_shim.so
tests_helpers_calls_LDADD =
tests_helpers_ptrace_shim_so_SOURCES = tests/helpers/ptrace_shim.c
tests_helpers_ptrace_shim_so_CFLAGS = $(AM_CFLAGS) -fPIC
tests_helpers_ptrace_shim_so_LDFLAGS = -shared
tests_helpers_ptrace_shim_so_LDADD =

BUILT_SOURCES += src/trace/syscall_names.inc
CLEANFILES += src/trace/syscall_names.inc
src/trace/names.$(OBJEXT): src/trace/syscall_names.inc

# The two macros that are left out count or reserve numbers: they name no call.
src/trace/syscall_names.inc: config.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	echo '#include <sys/syscall.h>' | $(CC) $(CPPFLAGS) $(CFLAGS) -E -dM -x c - | \
	$(SED) -n -e '/ __NR_syscalls /d' -e '/ __NR_arch_specific_syscall /d' \
		-e 's/^#define __NR_\([a-z0-9_]*\) .*/[__NR_\1] = "\1",/p' | \
	LC_ALL=C sort >$@.tmp && test -s $@.tmp && mv $@.tmp $@
