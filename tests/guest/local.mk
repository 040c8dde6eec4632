EXTRA_DIST += tests/guest

# For tests/guest/run. Each file in programs/ is a program; those named mpi_*.c get MPICH, and
# those named papi_*.c get PAPI.
guest_sources = $(wildcard $(srcdir)/tests/guest/programs/*.c)
guest_programs = $(guest_sources:$(srcdir)/%.c=%) tests/helpers/signals tests/helpers/work

tests/guest/programs/mpi_%: guest_flags = -isystem =/usr/include/$(host_alias)/mpich -lmpich
tests/guest/programs/papi_%: guest_flags = -lpapi
tests/guest/programs/%: $(srcdir)/tests/guest/programs/%.c $(srcdir)/tests/guest/programs/loop.h
	$(AM_V_at)$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(COMPILE) $(LDFLAGS) -o $@ $< $(guest_flags)

.PHONY: install-guest-programs
install-guest-programs: $(guest_programs)
	$(MKDIR_P) $(DESTDIR)$(bindir) && $(INSTALL_PROGRAM) $^ $(DESTDIR)$(bindir)
