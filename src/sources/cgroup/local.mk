libtimem_a_SOURCES += src/sources/cgroup/cgroup.c
libtimem_a_SOURCES += src/sources/cgroup/cgroup_files.c
libtimem_a_SOURCES += src/sources/cgroup/cgroup_files.h

unit_test_sources += tests/unit/cgroup.c
