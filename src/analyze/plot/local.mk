libtimem_a_SOURCES += \
	src/analyze/plot/plot.c
