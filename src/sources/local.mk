libtimem_a_SOURCES += src/sources/limits/heap.c
libtimem_a_SOURCES += src/sources/limits/jvm_counters.c
libtimem_a_SOURCES += src/sources/limits/jvm_counters.h
libtimem_a_SOURCES += src/sources/limits/rereads.c
libtimem_a_SOURCES += src/sources/limits/ulimit.c
libtimem_a_SOURCES += src/sources/thread_list.c
libtimem_a_SOURCES += src/sources/network.c
libtimem_a_SOURCES += src/sources/pid_table.c
libtimem_a_SOURCES += src/sources/source.c

unit_test_sources += tests/unit/sources.c
libtimem_a_SOURCES += src/sources/files/mounts.c
libtimem_a_SOURCES += src/sources/files/mounts.h
libtimem_a_SOURCES += src/sources/files/positions.c
libtimem_a_SOURCES += src/sources/files/positions.h
libtimem_a_SOURCES += src/sources/files/servers.c
libtimem_a_SOURCES += src/sources/files/servers.h
libtimem_a_SOURCES += src/sources/files/source.c
