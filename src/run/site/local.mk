bin_PROGRAMS += timem-job
timem_job_SOURCES = src/cli/timem-job.c
timem_job_LDFLAGS = $(PACKING_LDFLAGS)

if HAVE_SLURM
# Automake makes a shared object without libtool only as a program.
pluginexecdir = $(pkglibdir)
pluginexec_PROGRAMS = spank_timem.so
spank_timem_so_SOURCES = src/run/site/slurm_plugin.c
spank_timem_so_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS) -DTIMEM_JOB='"$(bindir)/timem-job"'
spank_timem_so_CFLAGS = $(AM_CFLAGS) -fPIC
spank_timem_so_LDFLAGS = -shared
spank_timem_so_LDADD =
endif

libtimem_a_SOURCES += src/run/site/site_run.c
libtimem_a_SOURCES += src/run/site/slurm_exec.c
libtimem_a_SOURCES += src/run/site/slurm_exec.h
libtimem_a_SOURCES += src/run/site/spool.c
libtimem_a_SOURCES += src/run/site/spool.h
