check_PROGRAMS += tests/helpers/work tests/helpers/signals tests/helpers/faults.so \
	tests/helpers/allocations.so
tests_helpers_work_LDADD =
tests_helpers_signals_LDADD =
tests_helpers_faults_so_SOURCES = tests/helpers/faults.c
tests_helpers_faults_so_CFLAGS = $(AM_CFLAGS) -fPIC -shared -U_FORTIFY_SOURCE
tests_helpers_faults_so_LDADD =
tests_helpers_allocations_so_SOURCES = tests/helpers/allocations.c
tests_helpers_allocations_so_CFLAGS = $(AM_CFLAGS) -fPIC -shared
tests_helpers_allocations_so_LDADD =

unit_test_sources += tests/unit/base.c tests/unit/encoder.c tests/unit/options.c tests/unit/procfs.c \
	tests/unit/random.h tests/unit/ring.c tests/unit/schedule.c

unit_test_sources += tests/unit/rendered_tables.h
unit_test_sources += tests/unit/fold.c
unit_test_sources += tests/unit/pattern.c tests/unit/transcript.h
unit_test_sources += tests/unit/secrets.c
unit_test_sources += tests/unit/series.c
unit_test_sources += tests/unit/spacing.c
unit_test_sources += tests/unit/table.c
unit_test_sources += tests/unit/tables.c
unit_test_sources += tests/unit/worker.c

check_PROGRAMS += tests/unit/ring_threads
TESTS = tests/cli/run.sh tests/unit/ring_threads
if HAVE_CRITERION
TESTS += tests/unit/run
check_PROGRAMS += tests/unit/run
tests_unit_run_SOURCES = $(unit_test_sources)
tests_unit_run_LDADD = $(LDADD) $(report_libs) $(CRITERION_LIBS)
AM_CPPFLAGS += $(CRITERION_CFLAGS)
endif

AM_TESTS_ENVIRONMENT = export PYTHON='$(PYTHON)' BUILD_DIR='$(abs_top_builddir)' \
	SOURCE_DIR='$(abs_top_srcdir)';

EXTRA_DIST += tests/cli tests/fixtures tests/fuzz tests/golden

# Workloads are built without sanitizers, which would change what they use.
tests/helpers/%.$(OBJEXT) tests/helpers/%: private override CFLAGS := -g -O2

# For a build with CC=clang and -fsanitize=fuzzer-no-link.
tests/fuzz/%: $(srcdir)/tests/fuzz/%.c libtimem.a
	$(AM_V_at)$(MKDIR_P) tests/fuzz
	$(AM_V_CCLD)$(COMPILE) -fsanitize=fuzzer $(LDFLAGS) -o $@ $< $(LDADD) $(report_libs) $(LIBS)
