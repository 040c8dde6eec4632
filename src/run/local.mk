libtimem_a_SOURCES += \
	src/run/header.c \
	src/run/header.h \
	src/run/launcher.c \
	src/run/launcher.h \
	src/run/loop.c \
	src/run/output_name.c \
	src/run/output_name.h \
	src/run/report.c \
	src/run/run.c \
	src/run/sampler.c \
	src/run/sampler.h \
	src/run/schedule.c \
	src/run/sources.c \
	src/run/sources.h \
	src/run/state.h \
	src/run/steering.c \
	src/run/steering.h
AM_CPPFLAGS += $(MD_CPPFLAGS)
