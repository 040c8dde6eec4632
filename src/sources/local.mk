libtimem_a_SOURCES += \
	src/sources/network.c \
	src/sources/tree/files.c \
	src/sources/tree/files.h \
	src/sources/tree/process.c \
	src/sources/tree/process.h \
	src/sources/tree/reaped_io.c \
	src/sources/tree/reaped_io.h \
	src/sources/tree/sums.c \
	src/sources/tree/threads.c \
	src/sources/tree/tree.c \
	src/sources/tree/tree.h
