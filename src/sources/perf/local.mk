libtimem_a_SOURCES += src/sources/perf/budget.c
libtimem_a_SOURCES += src/sources/perf/budget.h
libtimem_a_SOURCES += src/sources/perf/coverage.c
libtimem_a_SOURCES += src/sources/perf/cpus.c
libtimem_a_SOURCES += src/sources/perf/cpus.h
libtimem_a_SOURCES += src/sources/perf/job.c
libtimem_a_SOURCES += src/sources/perf/open.c
libtimem_a_SOURCES += src/sources/perf/rings.c

unit_test_sources += tests/unit/budget.c

check_PROGRAMS += tests/helpers/node_shim.so
tests_helpers_node_shim_so_SOURCES = tests/helpers/node_shim.c
tests_helpers_node_shim_so_CFLAGS = $(AM_CFLAGS) -fPIC -shared -U_FORTIFY_SOURCE
tests_helpers_node_shim_so_LDADD = -ldl
