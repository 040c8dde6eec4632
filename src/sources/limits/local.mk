libtimem_a_SOURCES += \
	src/sources/limits/cgroup.c \
	src/sources/limits/pss.c \
	src/sources/limits/usage.c \
	src/formats/sections/advice.c \
	src/formats/sections/diagnosis.c
