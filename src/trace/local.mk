libtimem_a_SOURCES += \
	src/trace/source.c \
	src/trace/tracer.c \
	src/trace/waits.c \
	src/formats/sections/syscalls.c \
	src/formats/sections/waits.c \
	src/analyze/export/parquet.c
