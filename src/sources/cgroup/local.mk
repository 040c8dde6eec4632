libtimem_a_SOURCES += src/sources/cgroup/cgroup.c
libtimem_a_SOURCES += src/sources/cgroup/cgroup_files.c
libtimem_a_SOURCES += src/sources/cgroup/cgroup_files.h
libtimem_a_SOURCES += src/sources/cgroup/contention.c

unit_test_sources += tests/unit/cgroup.c
