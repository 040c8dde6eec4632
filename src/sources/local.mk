libtimem_a_SOURCES += src/sources/lineage.c
libtimem_a_SOURCES += src/sources/network.c
libtimem_a_SOURCES += src/sources/roll.c
libtimem_a_SOURCES += src/sources/source.c

unit_test_sources += tests/unit/sources.c
