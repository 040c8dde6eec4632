if CAN_UNWIND
libtimem_a_SOURCES += \
	src/sources/profile/announce.c src/sources/profile/announce.h \
	src/sources/profile/binary.c src/sources/profile/binary.h \
	src/sources/profile/capture.c src/sources/profile/capture.h \
	src/sources/profile/elfutils.c src/sources/profile/elfutils.h \
	src/sources/profile/cpu_readers.c src/sources/profile/cpu_readers.h \
	src/sources/profile/generated.c src/sources/profile/generated.h \
	src/sources/profile/images.c src/sources/profile/images.h \
	src/sources/profile/kernel.c src/sources/profile/kernel.h \
	src/sources/profile/machine.h \
	src/sources/profile/perf_map.c src/sources/profile/perf_map.h \
	src/sources/profile/python/code.c src/sources/profile/python/code.h \
	src/sources/profile/python/interpreter.c src/sources/profile/python/interpreter.h \
	src/sources/profile/python/layout.c src/sources/profile/python/layout.h \
	src/sources/profile/python/lines.c src/sources/profile/python/lines.h \
	src/sources/profile/python/reader.c src/sources/profile/python/reader.h \
	src/sources/profile/python/remote.c src/sources/profile/python/remote.h \
	src/sources/profile/snapshot.c src/sources/profile/snapshot.h \
	src/sources/profile/source.c \
	src/sources/profile/spaces.c src/sources/profile/spaces.h \
	src/sources/profile/step.c src/sources/profile/step.h \
	src/sources/profile/symbols.c src/sources/profile/symbols.h \
	src/sources/profile/unwinder.c src/sources/profile/unwinder.h \
	src/sources/profile/merge_stacks.c src/sources/profile/merge_stacks.h
AM_CPPFLAGS += $(LIBDW_CPPFLAGS)
else
libtimem_a_SOURCES += src/sources/profile/absent.c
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

EXTRA_DIST += tests/helpers/python_layout.c

check_PROGRAMS += tests/helpers/noperf
tests_helpers_noperf_LDADD =

if CAN_UNWIND
unit_test_sources += tests/unit/profile.c
endif
