libtimem_a_SOURCES += src/sources/programs/image.c
libtimem_a_SOURCES += src/sources/programs/image.h
libtimem_a_SOURCES += src/sources/programs/io_watch.c
libtimem_a_SOURCES += src/sources/programs/io_watch.h
libtimem_a_SOURCES += src/sources/programs/ledger.c
libtimem_a_SOURCES += src/sources/programs/ledger.h
libtimem_a_SOURCES += src/sources/programs/news.c
libtimem_a_SOURCES += src/sources/programs/news.h
libtimem_a_SOURCES += src/sources/programs/source.c
libtimem_a_SOURCES += src/sources/programs/tasks.c
libtimem_a_SOURCES += src/sources/programs/tasks.h
libtimem_a_SOURCES += src/sources/programs/thread_clocks.c
libtimem_a_SOURCES += src/sources/programs/thread_clocks.h

unit_test_sources += tests/unit/programs.c
