libtimem_a_SOURCES += src/analyze/series/bins.c
libtimem_a_SOURCES += src/analyze/series/bins.h
libtimem_a_SOURCES += src/analyze/series/rate.c
libtimem_a_SOURCES += src/analyze/series/rate.h
libtimem_a_SOURCES += src/analyze/series/series.c
libtimem_a_SOURCES += src/analyze/series/series.h
libtimem_a_SOURCES += src/analyze/series/tracks.c
libtimem_a_SOURCES += src/analyze/series/tracks.h

unit_test_sources += tests/unit/series.c
