libtimem_a_SOURCES += src/analyze/jobs/cadence.c
libtimem_a_SOURCES += src/analyze/jobs/cadence.h
libtimem_a_SOURCES += src/analyze/jobs/jobs.c
libtimem_a_SOURCES += src/analyze/jobs/jobs.h
libtimem_a_SOURCES += src/analyze/jobs/merge.c
libtimem_a_SOURCES += src/analyze/jobs/merge.h
libtimem_a_SOURCES += src/analyze/jobs/merge_json.c
libtimem_a_SOURCES += src/analyze/jobs/runs.c
libtimem_a_SOURCES += src/analyze/jobs/runs.h
libtimem_a_SOURCES += src/analyze/jobs/shares.c
libtimem_a_SOURCES += src/analyze/jobs/shares.h
libtimem_a_SOURCES += src/analyze/jobs/tables.c
libtimem_a_SOURCES += src/analyze/jobs/tables.h
libtimem_a_SOURCES += src/analyze/jobs/timeline.c
libtimem_a_SOURCES += src/analyze/jobs/timeline.h

dist_examples_SCRIPTS += examples/job.sbatch examples/mpirun.sh examples/site-wrapper.sh
unit_test_sources += tests/unit/timeline.c
