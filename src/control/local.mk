libtimem_a_SOURCES += \
	src/control/client.c \
	src/control/find.c \
	src/control/server.c \
	src/control/socket.c
