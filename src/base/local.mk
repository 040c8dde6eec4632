libtimem_a_SOURCES += src/base/array.c
libtimem_a_SOURCES += src/base/clock.c
libtimem_a_SOURCES += src/base/cpu_list.c
libtimem_a_SOURCES += src/base/draft.c
libtimem_a_SOURCES += src/base/duration.c
libtimem_a_SOURCES += src/base/dynlib.c
libtimem_a_SOURCES += src/base/fd.c
libtimem_a_SOURCES += src/base/helper.c
libtimem_a_SOURCES += src/base/human.c
libtimem_a_SOURCES += src/base/idmap.c
libtimem_a_SOURCES += src/base/json.c
libtimem_a_SOURCES += src/base/json_stream.c
libtimem_a_SOURCES += src/base/log.c
libtimem_a_SOURCES += src/base/number.c
libtimem_a_SOURCES += src/base/pool.c
libtimem_a_SOURCES += src/base/procfs.c
libtimem_a_SOURCES += src/base/progress.c
libtimem_a_SOURCES += src/base/secrets.c
libtimem_a_SOURCES += src/base/signame.c
libtimem_a_SOURCES += src/base/syscall_names.c
libtimem_a_SOURCES += src/base/table.c
libtimem_a_SOURCES += src/base/tally.c
libtimem_a_SOURCES += src/base/terminal.c
libtimem_a_SOURCES += src/base/text.c
libtimem_a_SOURCES += src/base/thread.c
libtimem_a_SOURCES += src/base/utf8.c
libtimem_a_SOURCES += src/base/wording.c
libtimem_a_SOURCES += src/base/worker.c

BUILT_SOURCES += src/base/syscall_names.inc
CLEANFILES += src/base/syscall_names.inc
src/base/syscall_names.$(OBJEXT): src/base/syscall_names.inc

# The two macros that are left out count or reserve numbers: they name no call.
src/base/syscall_names.inc: config.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	echo '#include <sys/syscall.h>' | $(CC) $(CPPFLAGS) $(CFLAGS) -E -dM -x c - | \
	$(SED) -n -e '/ __NR_syscalls /d' -e '/ __NR_arch_specific_syscall /d' \
		-e 's/^#define __NR_\([a-z0-9_]*\) .*/[__NR_\1] = "\1",/p' | \
	LC_ALL=C sort >$@.tmp && test -s $@.tmp && mv $@.tmp $@
libtimem_a_SOURCES += src/base/date.c
libtimem_a_SOURCES += src/base/noise.c
libtimem_a_SOURCES += src/base/mountinfo.c
libtimem_a_SOURCES += src/base/cpuinfo.c
