libtimem_a_SOURCES += src/sources/perf/open.c
libtimem_a_SOURCES += src/sources/perf/rings.c
