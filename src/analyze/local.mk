# What timem-report and the unit tests link to, beyond LDADD.
report_libs = $(ZLIB_LIBS) $(PROTOBUF_C_LIBS) -lm
AM_CPPFLAGS += $(ZLIB_CPPFLAGS)

bin_PROGRAMS += timem-report
timem_report_SOURCES = \
	src/cli/timem-report-options.c \
	src/cli/timem-report-options.h \
	src/cli/timem-report.c
timem_report_LDADD = $(LDADD) $(report_libs)
dist_man_MANS += man/timem-report.1
dist_completion_DATA += completions/timem-report
unit_test_sources += tests/unit/reader.c

libtimem_a_SOURCES += \
	src/analyze/columns.c \
	src/analyze/columns.h \
	src/analyze/compare.c \
	src/analyze/describe.c \
	src/analyze/describe.h \
	src/analyze/digest.c \
	src/analyze/digest.h \
	src/analyze/export/csv.c \
	src/analyze/export/recording.c \
	src/analyze/export/recording.h \
	src/analyze/export/trace.c \
	src/analyze/export/trace_events.c \
	src/analyze/export/trace_events.h \
	src/analyze/export/trace_processes.c \
	src/analyze/figures.c \
	src/analyze/figures.h \
	src/analyze/output.c \
	src/analyze/phases.c \
	src/analyze/phases.h \
	src/analyze/phases_show.c \
	src/analyze/repair.c \
	src/analyze/request.c \
	src/analyze/strip.c \
	src/analyze/strip.h \
	src/analyze/summary.c \
	src/analyze/summary_text.c \
	src/analyze/summary_usage.c \
	src/formats/read/bytes.c \
	src/formats/read/bytes.h \
	src/formats/read/document.c \
	src/formats/read/ending.c \
	src/formats/read/entry.c \
	src/formats/read/fields.c \
	src/formats/read/input_file.h \
	src/formats/read/inputs.c \
	src/formats/read/lines.c \
	src/formats/read/original.c \
	src/formats/read/parser.c \
	src/formats/read/parser.h \
	src/formats/read/progress.c \
	src/formats/read/reader.c \
	src/formats/read/scanner.c \
	src/formats/read/scanner.h \
	src/formats/read/scanner_buffer.c \
	src/formats/read/scanner_buffer.h \
	src/formats/read/stretch.c \
	src/formats/read/window.c \
	src/formats/read/window.h
