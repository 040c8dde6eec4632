libtimem_a_SOURCES += \
	src/sources/perf/open.c \
	src/sources/perf/rings.c \
	src/profile/source.c \
	src/formats/sections/profile.c \
	src/analyze/stacks.c \
	src/analyze/export/folded.c \
	src/analyze/export/otlp.c \
	src/analyze/export/pprof.c
