libtimem_a_SOURCES += \
	src/sources/counters/catalog.c \
	src/sources/counters/catalog.h \
	src/sources/counters/direct.c \
	src/sources/counters/direct.h \
	src/sources/counters/event_code.h \
	src/sources/counters/list.c \
	src/sources/counters/natives.h \
	src/sources/counters/presets.h \
	src/sources/counters/source.c \
	src/sources/counters/suggest.c \
	src/sources/counters/suggest.h

if HAVE_PAPI
libtimem_a_SOURCES += src/sources/counters/presets.c
else
libtimem_a_SOURCES += src/sources/counters/presets_absent.c
endif

if HAVE_PFM
libtimem_a_SOURCES += src/sources/counters/natives.c
else
libtimem_a_SOURCES += src/sources/counters/natives_absent.c
endif

AM_CPPFLAGS += $(PAPI_CPPFLAGS) $(PFM_CPPFLAGS)
