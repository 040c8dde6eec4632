libtimem_a_SOURCES += src/sources/causes/probe.c
libtimem_a_SOURCES += src/sources/causes/probe.h
libtimem_a_SOURCES += src/sources/causes/running.c
libtimem_a_SOURCES += src/sources/causes/source.c
libtimem_a_SOURCES += src/sources/causes/tracker.c
libtimem_a_SOURCES += src/sources/causes/tracker.h
libtimem_a_SOURCES += src/sources/causes/waiting.c
