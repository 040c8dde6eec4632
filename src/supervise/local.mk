libtimem_a_SOURCES += src/supervise/command_line.c
libtimem_a_SOURCES += src/supervise/inheritance.c
libtimem_a_SOURCES += src/supervise/mirror.c
libtimem_a_SOURCES += src/supervise/reap.c
libtimem_a_SOURCES += src/supervise/relay.c
libtimem_a_SOURCES += src/supervise/sender.c
libtimem_a_SOURCES += src/supervise/spawn.c
libtimem_a_SOURCES += src/supervise/split.c
libtimem_a_SOURCES += src/supervise/stop.c
libtimem_a_SOURCES += src/supervise/stop.h
libtimem_a_SOURCES += src/supervise/witness.c
libtimem_a_SOURCES += src/supervise/witness.h

# Binding a symbol at its first call would cost the forked command a dozen page faults.
src/supervise/spawn.$(OBJEXT): AM_CFLAGS += -fno-plt
