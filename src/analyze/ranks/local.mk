libtimem_a_SOURCES += \
	src/analyze/ranks/summary.c
