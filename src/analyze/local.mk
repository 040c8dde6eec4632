libtimem_a_SOURCES += src/analyze/common/bins.c
libtimem_a_SOURCES += src/analyze/common/bins.h
libtimem_a_SOURCES += src/analyze/common/convert.c
libtimem_a_SOURCES += src/analyze/common/convert.h
libtimem_a_SOURCES += src/analyze/common/csv_field.c
libtimem_a_SOURCES += src/analyze/common/csv_field.h
libtimem_a_SOURCES += src/analyze/common/gzip_stream.c
libtimem_a_SOURCES += src/analyze/common/gzip_stream.h
libtimem_a_SOURCES += src/analyze/common/load.c
libtimem_a_SOURCES += src/analyze/common/load.h
libtimem_a_SOURCES += src/analyze/common/output.c
libtimem_a_SOURCES += src/analyze/common/rate.c
libtimem_a_SOURCES += src/analyze/common/rate.h
libtimem_a_SOURCES += src/analyze/common/request.c
libtimem_a_SOURCES += src/analyze/common/series.c
libtimem_a_SOURCES += src/analyze/common/series.h
libtimem_a_SOURCES += src/analyze/common/tracks.c
libtimem_a_SOURCES += src/analyze/common/tracks.h
libtimem_a_SOURCES += src/analyze/repair/repair.c
libtimem_a_SOURCES += src/analyze/summary/list_csv.c
libtimem_a_SOURCES += src/analyze/summary/list_csv.h
libtimem_a_SOURCES += src/analyze/summary/summary.c
libtimem_a_SOURCES += src/analyze/summary/summary.h

include src/analyze/compare/local.mk

# What timem-report and the unit tests link to, beyond LDADD.
report_libs = $(ZLIB_LIBS) $(PROTOBUF_C_LIBS) -lm
AM_CPPFLAGS += $(ZLIB_CPPFLAGS)

bin_PROGRAMS += timem-report
timem_report_SOURCES = \
	src/cli/json_memory.c \
	src/cli/json_memory.h \
	src/cli/out_of_memory.c \
	src/cli/timem-report-options.c \
	src/cli/timem-report-options.h \
	src/cli/timem-report.c
# See cli/out_of_memory.c.
timem_report_LDFLAGS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray \
	-Wl,--wrap=strdup,--wrap=strndup
timem_report_LDADD = $(LDADD) $(report_libs)
dist_man_MANS += man/timem-report.1
dist_completion_DATA += completions/timem-report
libtimem_a_SOURCES += src/analyze/common/period.c
libtimem_a_SOURCES += src/analyze/advise/advise.c
libtimem_a_SOURCES += src/analyze/advise/engines.c
libtimem_a_SOURCES += src/analyze/advise/engines.h
libtimem_a_SOURCES += src/analyze/advise/forecast.c
libtimem_a_SOURCES += src/analyze/advise/forecast.h
libtimem_a_SOURCES += src/analyze/advise/trend.c
libtimem_a_SOURCES += src/analyze/advise/trend.h
