libtimem_a_SOURCES += src/analyze/compare/compare.c
libtimem_a_SOURCES += src/analyze/compare/comparison.h
libtimem_a_SOURCES += src/analyze/compare/comparison_json.c
libtimem_a_SOURCES += src/analyze/compare/comparison_text.c
libtimem_a_SOURCES += src/analyze/compare/gates.c
libtimem_a_SOURCES += src/analyze/compare/limit.c
libtimem_a_SOURCES += src/analyze/compare/limit.h
libtimem_a_SOURCES += src/analyze/compare/rows.c
libtimem_a_SOURCES += src/analyze/compare/rows.h
libtimem_a_SOURCES += src/analyze/compare/side.c
libtimem_a_SOURCES += src/analyze/compare/side.h

unit_test_sources += tests/unit/gate.c
