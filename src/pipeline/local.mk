libtimem_a_SOURCES += \
	src/pipeline/channels.c \
	src/pipeline/channels.h \
	src/pipeline/document.c \
	src/pipeline/document.h \
	src/pipeline/ring.c \
	src/pipeline/ring.h \
	src/pipeline/sample_log.c \
	src/pipeline/sample_log.h \
	src/pipeline/sink.c \
	src/pipeline/sink.h \
	src/pipeline/writer.c
