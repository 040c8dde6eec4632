ACLOCAL_AMFLAGS = -I m4

system_prefix = /usr/local
may_use_system_prefix := $(shell test -w $(system_prefix) && echo yes)
default_prefix = $(if $(DESTDIR)$(may_use_system_prefix),$(system_prefix),$(HOME)/.local)

AM_CPPFLAGS = -include $(top_builddir)/config.h -I$(top_srcdir)/include $(CJSON_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS)
LDADD = libtimem.a $(CJSON_LIBS)

# One archive serves every program: each takes only the objects that it uses.
noinst_LIBRARIES = libtimem.a
libtimem_a_SOURCES =
bin_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
BUILT_SOURCES =
CLEANFILES =
dist_man_MANS =
unit_test_sources =

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA =

examplesdir = $(docdir)/examples
dist_examples_SCRIPTS = examples/job.sbatch examples/mpirun.sh examples/site-wrapper.sh

pagesdir = $(docdir)/docs
pages_DATA = docs/advice.md docs/clusters.md docs/development.md docs/install.md docs/metrics.md \
	docs/performance.md docs/profiling.md docs/recording.md docs/recording.schema.json \
	docs/gpus.md docs/running.md docs/scripts.md docs/sites.md
imagesdir = $(pagesdir)/images
images_DATA = docs/images/page.png docs/images/plot.svg

dist_doc_DATA = README.md NEWS COPYING
EXTRA_DIST = .ci .clang-format .clang-tidy setup.cfg docs include scripts

include src/base/local.mk
include src/model/local.mk
include src/sources/local.mk
include src/sources/cgroup/local.mk
include src/sources/counters/local.mk
include src/sources/devices/local.mk
include src/sources/perf/local.mk
include src/sources/placement/local.mk
include src/sources/profile/local.mk
include src/sources/programs/local.mk
include src/sources/pss/local.mk
include src/sources/syscalls/local.mk
include src/sources/tree/local.mk
include src/sources/usage/local.mk
include src/sources/causes/local.mk
include src/sources/waits/local.mk
include src/recording/json/local.mk
include src/recording/read/local.mk
include src/recording/timemory/local.mk
include src/recording/write/local.mk
include src/report/local.mk
include src/supervise/local.mk
include src/control/local.mk
include src/run/local.mk
include src/run/site/local.mk
include src/analyze/local.mk
include src/analyze/export/local.mk
include src/analyze/plot/local.mk
include src/analyze/watch/local.mk
include src/tables/local.mk
include src/job/local.mk
include src/fold/local.mk
include src/cli/local.mk
include bench/local.mk
include packaging/local.mk
include tests/local.mk
include tests/guest/local.mk

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +
