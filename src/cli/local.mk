libtimem_a_SOURCES += src/cli/event_word.c
libtimem_a_SOURCES += src/cli/event_word.h
libtimem_a_SOURCES += src/cli/help.c
libtimem_a_SOURCES += src/cli/option_table.c
libtimem_a_SOURCES += src/cli/option_table.h
libtimem_a_SOURCES += src/cli/options.c

bin_PROGRAMS += timem timem-ctl
timem_SOURCES = src/cli/timem.c

# The kernel maps a program 64 KiB at a time, so the code that every job runs comes first, in one
# piece, and the rest takes no memory. Every run calls the files that define a `struct source`.
common_folders = base fold model recording/write run supervise sources/cgroup sources/placement \
	sources/tree sources/usage
common_files = absent blocked wait_counts coverage devices/gpu direct energy form thread_list network \
	option_table cli/options pss sample_fields source
common_patterns = $(foreach name,$(common_folders),src/$(name)/%) \
	$(foreach name,$(common_files),%/$(name).o)
timem_LDADD = $(filter $(common_patterns),$(libtimem_a_OBJECTS)) $(LDADD)
timem_DEPENDENCIES = libtimem.a
timem_LDFLAGS = $(PACKING_LDFLAGS)

timem_ctl_SOURCES = src/cli/timem-ctl.c

dist_man_MANS += man/timem.1 man/timem-ctl.1 man/timem-recording.5
dist_man_MANS += man/timem-advice.7 man/timem-metrics.7
dist_completion_DATA += completions/timem completions/timem-ctl
