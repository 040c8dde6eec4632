libtimem_a_SOURCES += src/sources/thread_list.c
libtimem_a_SOURCES += src/sources/network.c
libtimem_a_SOURCES += src/sources/pid_table.c
libtimem_a_SOURCES += src/sources/source.c

unit_test_sources += tests/unit/sources.c
