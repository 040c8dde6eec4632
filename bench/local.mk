EXTRA_PROGRAMS += bench/floor bench/stopwatch
bench_floor_LDADD =
CLEANFILES += bench/floor bench/stopwatch
EXTRA_DIST += bench/bench.py bench/measure.py bench/recorder.py bench/many.py
EXTRA_DIST += bench/watching.py
EXTRA_DIST += bench/commands.py
EXTRA_DIST += bench/advising.py
EXTRA_DIST += bench/gates.py
EXTRA_DIST += bench/pasted.py bench/pasted_programs.py
EXTRA_DIST += bench/cause_pairs.py bench/causes.py bench/why.py
EXTRA_DIST += bench/relaying.py
EXTRA_DIST += bench/site_start.py
EXTRA_DIST += bench/interpreters.py
EXTRA_DIST += bench/coupled.py bench/allreduce.c
EXTRA_DIST += bench/reading.py
EXTRA_PROGRAMS += bench/rerecord
bench_rerecord_LDADD = $(timem_report_LDADD)
CLEANFILES += bench/rerecord
EXTRA_PROGRAMS += bench/slow_files.so
bench_slow_files_so_SOURCES = bench/slow_files.c
bench_slow_files_so_CFLAGS = $(AM_CFLAGS) -fPIC -shared -U_FORTIFY_SOURCE
bench_slow_files_so_LDADD = -ldl
CLEANFILES += bench/slow_files.so

# For example: make bench BENCH_FLAGS="--peer 'prmon=prmon -i 1 --' startup"
.PHONY: bench
bench: all
	$(MAKE) $(AM_MAKEFLAGS) bench/floor bench/rerecord bench/stopwatch \
		bench/slow_files.so tests/helpers/work
	PYTHONDONTWRITEBYTECODE=1 python3 $(srcdir)/bench/bench.py $(BENCH_FLAGS)
