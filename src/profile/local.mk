libtimem_a_SOURCES += \
	src/sources/perf/open.c \
	src/sources/perf/rings.c \
	src/model/profile.c \
	src/formats/sections/profile.c \
	src/analyze/stacks.c \
	src/analyze/export/folded.c \
	src/analyze/export/otlp.c \
	src/analyze/export/pprof.c \
	src/analyze/export/stack_input.c src/analyze/export/stack_input.h

if CAN_UNWIND
libtimem_a_SOURCES += \
	src/profile/announce.c src/profile/announce.h \
	src/profile/binary.c src/profile/binary.h \
	src/profile/capture.c src/profile/capture.h \
	src/profile/elfutils.c src/profile/elfutils.h \
	src/profile/images.c src/profile/images.h \
	src/profile/kernel.c src/profile/kernel.h \
	src/profile/machine.h \
	src/profile/source.c \
	src/profile/spaces.c src/profile/spaces.h \
	src/profile/step.c src/profile/step.h \
	src/profile/symbols.c src/profile/symbols.h \
	src/profile/unwinder.c src/profile/unwinder.h
AM_CPPFLAGS += $(LIBDW_CPPFLAGS)
else
libtimem_a_SOURCES += src/profile/absent.c
endif

EXTRA_DIST += src/analyze/export/pprof.proto

if HAVE_PPROF
pprof_generated = src/analyze/export/pprof.pb-c.c src/analyze/export/pprof.pb-c.h
nodist_libtimem_a_SOURCES = $(pprof_generated)
BUILT_SOURCES += $(pprof_generated)
CLEANFILES += $(pprof_generated)
AM_CPPFLAGS += $(PROTOBUF_C_CPPFLAGS)

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

src/analyze/export/pprof.$(OBJEXT): src/analyze/export/pprof.pb-c.h
endif

check_PROGRAMS += tests/helpers/spin tests/helpers/spin-plain tests/helpers/libspin.so
tests_helpers_spin_SOURCES = tests/helpers/spin.c tests/helpers/spin.h
tests_helpers_spin_CFLAGS = $(AM_CFLAGS) -fomit-frame-pointer
tests_helpers_spin_LDADD =

# At a fixed address, and with no build id to tell one copy from another.
tests_helpers_spin_plain_SOURCES = $(tests_helpers_spin_SOURCES)
tests_helpers_spin_plain_CFLAGS = $(tests_helpers_spin_CFLAGS)
tests_helpers_spin_plain_LDFLAGS = -no-pie -Wl,--build-id=none
tests_helpers_spin_plain_LDADD =

tests_helpers_libspin_so_SOURCES = tests/helpers/spin_library.c
tests_helpers_libspin_so_CFLAGS = $(tests_helpers_spin_CFLAGS) -fPIC
tests_helpers_libspin_so_LDFLAGS = -shared
tests_helpers_libspin_so_LDADD =

check_PROGRAMS += tests/helpers/noperf
tests_helpers_noperf_LDADD =

if CAN_UNWIND
unit_test_sources += tests/unit/profile.c
endif
