libtimem_a_SOURCES += \
	src/trace/columns.c \
	src/trace/names.c \
	src/trace/source.c \
	src/trace/tracer.c \
	src/trace/waits.c \
	src/formats/sections/syscalls.c \
	src/formats/sections/waits.c \
	src/analyze/export/parquet.c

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
