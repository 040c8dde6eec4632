libtimem_a_SOURCES += src/recording/timemory/document_reader.c
libtimem_a_SOURCES += src/recording/timemory/document_reader.h
libtimem_a_SOURCES += src/recording/timemory/entry_reader.c
libtimem_a_SOURCES += src/recording/timemory/entry_reader.h
libtimem_a_SOURCES += src/recording/timemory/original.c
libtimem_a_SOURCES += src/recording/timemory/original.h
libtimem_a_SOURCES += src/recording/timemory/timem_entry.c
libtimem_a_SOURCES += src/recording/timemory/timem_entry.h
