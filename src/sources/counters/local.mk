libtimem_a_SOURCES += src/sources/counters/catalog.c
libtimem_a_SOURCES += src/sources/counters/catalog.h
libtimem_a_SOURCES += src/sources/counters/direct.c
libtimem_a_SOURCES += src/sources/counters/direct.h
libtimem_a_SOURCES += src/sources/counters/event_code.h
libtimem_a_SOURCES += src/sources/counters/formula.c
libtimem_a_SOURCES += src/sources/counters/formula.h
libtimem_a_SOURCES += src/sources/counters/group.c
libtimem_a_SOURCES += src/sources/counters/group.h
libtimem_a_SOURCES += src/sources/counters/list.c
libtimem_a_SOURCES += src/sources/counters/natives.h
libtimem_a_SOURCES += src/sources/counters/presets.h
libtimem_a_SOURCES += src/sources/counters/source.c
libtimem_a_SOURCES += src/sources/counters/suggest.c
libtimem_a_SOURCES += src/sources/counters/suggest.h
libtimem_a_SOURCES += src/sources/counters/terms.c
libtimem_a_SOURCES += src/sources/counters/terms.h

if HAVE_PAPI
libtimem_a_SOURCES += src/sources/counters/presets.c
else
libtimem_a_SOURCES += src/sources/counters/presets_absent.c
endif

if HAVE_PFM
libtimem_a_SOURCES += src/sources/counters/natives.c
else
libtimem_a_SOURCES += src/sources/counters/natives_absent.c
endif

AM_CPPFLAGS += $(PAPI_CPPFLAGS) $(PFM_CPPFLAGS)

unit_test_sources += tests/unit/counters.c

check_PROGRAMS += tests/helpers/pmu_shim.so
tests_helpers_pmu_shim_so_SOURCES = tests/helpers/pmu_shim.c
tests_helpers_pmu_shim_so_CFLAGS = $(AM_CFLAGS) -fPIC
tests_helpers_pmu_shim_so_LDFLAGS = -shared
tests_helpers_pmu_shim_so_LDADD =
libtimem_a_SOURCES += src/sources/counters/cpu_table.c
libtimem_a_SOURCES += src/sources/counters/cpu_table.h
libtimem_a_SOURCES += src/sources/counters/sets.c
libtimem_a_SOURCES += src/sources/counters/sets.h
libtimem_a_SOURCES += src/sources/counters/check.c
libtimem_a_SOURCES += src/sources/counters/kernels.c
libtimem_a_SOURCES += src/sources/counters/kernels.h
