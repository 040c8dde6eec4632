libtimem_a_SOURCES += \
	src/analyze/ranks/heaviest.c \
	src/analyze/ranks/heaviest.h \
	src/analyze/ranks/jobs.c \
	src/analyze/ranks/jobs.h \
	src/analyze/ranks/merge.c \
	src/analyze/ranks/merge.h \
	src/analyze/ranks/merge_json.c \
	src/analyze/ranks/merge_text.c \
	src/analyze/ranks/runs.c \
	src/analyze/ranks/runs.h \
	src/analyze/ranks/summary.c \
	src/analyze/ranks/timeline.c \
	src/analyze/ranks/timeline.h

dist_examples_SCRIPTS += examples/job.sbatch examples/mpirun.sh examples/site-wrapper.sh
unit_test_sources += tests/unit/timeline.c
