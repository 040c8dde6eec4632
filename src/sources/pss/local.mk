libtimem_a_SOURCES += src/sources/pss/pss.c
libtimem_a_SOURCES += src/sources/pss/pss_bound.c
libtimem_a_SOURCES += src/sources/pss/pss_bound.h
libtimem_a_SOURCES += src/sources/pss/pss_reader.c
libtimem_a_SOURCES += src/sources/pss/pss_reader.h
