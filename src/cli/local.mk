libtimem_a_SOURCES += src/cli/event_word.c
libtimem_a_SOURCES += src/cli/event_word.h
libtimem_a_SOURCES += src/cli/help.c
libtimem_a_SOURCES += src/cli/option_table.c
libtimem_a_SOURCES += src/cli/option_table.h
libtimem_a_SOURCES += src/cli/options.c

bin_PROGRAMS += timem timem-ctl
timem_SOURCES = src/cli/timem.c

# The kernel maps a program 64 KiB at a time, so code that a common job runs without is kept in one
# piece, where it takes no memory. Every run calls the files that define a `struct source`.
occasional_folders = report/rules report/sections sources/counters sources/devices sources/perf \
	sources/profile sources/programs sources/pss sources/syscalls sources/waits
source_objects = %/absent.o %/blocked.o %/census.o %/coverage.o %/devices/gpu.o %/direct.o \
	%/energy.o %/pss.o %/source.o
occasional_objects = $(filter $(foreach folder,$(occasional_folders),src/$(folder)/%),$(libtimem_a_OBJECTS))
timem_LDADD = $(filter-out $(source_objects),$(occasional_objects)) $(LDADD)
timem_DEPENDENCIES = libtimem.a
timem_LDFLAGS = $(PACKING_LDFLAGS)

timem_ctl_SOURCES = src/cli/timem-ctl.c

dist_man_MANS += man/timem.1 man/timem-ctl.1 man/timem-recording.5
dist_man_MANS += man/timem-advice.7 man/timem-metrics.7
dist_completion_DATA += completions/timem completions/timem-ctl
