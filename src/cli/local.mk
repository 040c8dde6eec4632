libtimem_a_SOURCES += src/cli/event_word.c
libtimem_a_SOURCES += src/cli/event_word.h
libtimem_a_SOURCES += src/cli/help.c
libtimem_a_SOURCES += src/cli/option_table.c
libtimem_a_SOURCES += src/cli/option_table.h
libtimem_a_SOURCES += src/cli/options.c

bin_PROGRAMS += timem timem-ctl
timem_SOURCES = src/cli/timem.c
timem_LDFLAGS = $(PACKING_LDFLAGS)

timem_ctl_SOURCES = src/cli/timem-ctl.c

dist_man_MANS += man/timem.1 man/timem-ctl.1 man/timem-recording.5
dist_man_MANS += man/timem-advice.7 man/timem-metrics.7
dist_completion_DATA += completions/timem completions/timem-ctl
