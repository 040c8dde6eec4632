libtimem_a_SOURCES += \
	src/formats/sections/programs.c \
	src/sources/programs/accounts.c \
	src/sources/programs/accounts.h \
	src/sources/programs/image.c \
	src/sources/programs/image.h \
	src/sources/programs/io_watch.c \
	src/sources/programs/io_watch.h \
	src/sources/programs/ledger.c \
	src/sources/programs/ledger.h \
	src/sources/programs/source.c \
	src/sources/programs/tasks.c \
	src/sources/programs/tasks.h \
	src/sources/programs/thread_clocks.c \
	src/sources/programs/thread_clocks.h

unit_test_sources += tests/unit/programs.c
