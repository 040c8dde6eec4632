libtimem_a_SOURCES += \
	src/sources/limits/cgroup.c \
	src/sources/limits/cgroup_files.c \
	src/sources/limits/cgroup_files.h \
	src/sources/limits/cpu_levels.c \
	src/sources/limits/cpu_levels.h \
	src/sources/limits/footprint.c \
	src/sources/limits/footprint.h \
	src/sources/limits/pss.c \
	src/sources/limits/pss_bound.c \
	src/sources/limits/pss_bound.h \
	src/sources/limits/pss_reader.c \
	src/sources/limits/pss_reader.h \
	src/sources/limits/usage.c \
	src/formats/sections/advice.c \
	src/formats/sections/diagnosis.c \
	src/formats/sections/needs.c

unit_test_sources += tests/unit/cgroup.c tests/unit/usage.c
