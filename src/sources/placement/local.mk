libtimem_a_SOURCES += src/sources/placement/node_load.c
libtimem_a_SOURCES += src/sources/placement/node_load.h
libtimem_a_SOURCES += src/sources/placement/placement.c
libtimem_a_SOURCES += src/sources/placement/threads.c
