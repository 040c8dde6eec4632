libtimem_a_SOURCES += src/recording/read/follower.c
libtimem_a_SOURCES += src/recording/read/input_file.h
libtimem_a_SOURCES += src/recording/read/inputs.c
libtimem_a_SOURCES += src/recording/read/lines.c
libtimem_a_SOURCES += src/recording/read/lines.h
libtimem_a_SOURCES += src/recording/read/load.c
libtimem_a_SOURCES += src/recording/read/parser.c
libtimem_a_SOURCES += src/recording/read/parser.h
libtimem_a_SOURCES += src/recording/read/reader.c
libtimem_a_SOURCES += src/recording/read/summary_check.c
libtimem_a_SOURCES += src/recording/read/summary_check.h
libtimem_a_SOURCES += src/recording/read/tail.c
libtimem_a_SOURCES += src/recording/read/tail.h
libtimem_a_SOURCES += src/recording/read/window.c
libtimem_a_SOURCES += src/recording/read/window.h

unit_test_sources += tests/unit/reader.c
