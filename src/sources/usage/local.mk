libtimem_a_SOURCES += src/sources/usage/activity.c
libtimem_a_SOURCES += src/sources/usage/bursts.c
libtimem_a_SOURCES += src/sources/usage/bursts.h
libtimem_a_SOURCES += src/sources/usage/footprint.c
libtimem_a_SOURCES += src/sources/usage/launches.c
libtimem_a_SOURCES += src/sources/usage/meminfo.c
libtimem_a_SOURCES += src/sources/usage/meminfo.h
libtimem_a_SOURCES += src/sources/usage/memory.c
libtimem_a_SOURCES += src/sources/usage/usage.c

unit_test_sources += tests/unit/usage.c
