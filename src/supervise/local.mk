libtimem_a_SOURCES += \
	src/supervise/front.c \
	src/supervise/inheritance.c \
	src/supervise/mirror.c \
	src/supervise/reap.c \
	src/supervise/relay.c \
	src/supervise/spawn.c
