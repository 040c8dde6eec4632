libtimem_a_SOURCES += \
	src/sources/programs/source.c \
	src/formats/sections/programs.c
