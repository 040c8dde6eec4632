libtimem_a_SOURCES += \
	src/base/array.c \
	src/base/clock.c \
	src/base/dynlib.c \
	src/base/fd.c \
	src/base/human.c \
	src/base/idmap.c \
	src/base/json.c \
	src/base/log.c \
	src/base/number.c \
	src/base/procfs.c \
	src/base/signame.c \
	src/base/tally.c \
	src/base/text.c \
	src/base/thread.c \
	src/base/utf8.c
