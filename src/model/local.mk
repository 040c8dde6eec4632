libtimem_a_SOURCES += \
	src/model/event.c \
	src/model/metrics.c \
	src/model/records.c \
	src/model/sample.c \
	src/model/source.c \
	src/model/units.c
