libtimem_a_SOURCES += src/sources/tree/arithmetic.c
libtimem_a_SOURCES += src/sources/tree/arithmetic.h
libtimem_a_SOURCES += src/sources/tree/cancelled.c
libtimem_a_SOURCES += src/sources/tree/files.c
libtimem_a_SOURCES += src/sources/tree/files.h
libtimem_a_SOURCES += src/sources/tree/kernel.c
libtimem_a_SOURCES += src/sources/tree/kernel.h
libtimem_a_SOURCES += src/sources/tree/lost.c
libtimem_a_SOURCES += src/sources/tree/process.c
libtimem_a_SOURCES += src/sources/tree/process.h
libtimem_a_SOURCES += src/sources/tree/reaped_io.c
libtimem_a_SOURCES += src/sources/tree/reaped_io.h
libtimem_a_SOURCES += src/sources/tree/sums.c
libtimem_a_SOURCES += src/sources/tree/threads.c
libtimem_a_SOURCES += src/sources/tree/tree.c
libtimem_a_SOURCES += src/sources/tree/tree.h

unit_test_sources += tests/unit/fake_kernel.c tests/unit/fake_kernel.h tests/unit/tree.c
