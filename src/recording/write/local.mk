libtimem_a_SOURCES += src/recording/write/wakeup.c
libtimem_a_SOURCES += src/recording/write/wakeup.h
libtimem_a_SOURCES += src/recording/write/channels.c
libtimem_a_SOURCES += src/recording/write/channels.h
libtimem_a_SOURCES += src/recording/write/cut_points.c
libtimem_a_SOURCES += src/recording/write/cut_points.h
libtimem_a_SOURCES += src/recording/write/deflater.h
libtimem_a_SOURCES += src/recording/write/document.c
libtimem_a_SOURCES += src/recording/write/document.h
libtimem_a_SOURCES += src/recording/write/encoder.c
libtimem_a_SOURCES += src/recording/write/event_forms.c
libtimem_a_SOURCES += src/recording/write/event_forms.h
libtimem_a_SOURCES += src/recording/write/existing_file.c
libtimem_a_SOURCES += src/recording/write/gzip.c
libtimem_a_SOURCES += src/recording/write/line_end.h
libtimem_a_SOURCES += src/recording/write/packed_file.c
libtimem_a_SOURCES += src/recording/write/packed_file.h
libtimem_a_SOURCES += src/recording/write/replacement.c
libtimem_a_SOURCES += src/recording/write/replacement.h
libtimem_a_SOURCES += src/recording/write/ring.c
libtimem_a_SOURCES += src/recording/write/ring.h
libtimem_a_SOURCES += src/recording/write/sample_log.c
libtimem_a_SOURCES += src/recording/write/sample_log.h
libtimem_a_SOURCES += src/recording/write/sink.c
libtimem_a_SOURCES += src/recording/write/sink.h
libtimem_a_SOURCES += src/recording/write/stored_fold.c
libtimem_a_SOURCES += src/recording/write/stored_fold.h
libtimem_a_SOURCES += src/recording/write/writer.c

if HAVE_ZLIB
unit_test_sources += tests/unit/packed_file.c
endif
