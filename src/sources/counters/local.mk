libtimem_a_SOURCES += \
	src/sources/counters/list.c \
	src/sources/counters/source.c
