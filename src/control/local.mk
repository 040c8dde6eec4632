libtimem_a_SOURCES += src/control/client.c
libtimem_a_SOURCES += src/control/find.c
libtimem_a_SOURCES += src/control/server.c
libtimem_a_SOURCES += src/control/socket.c
