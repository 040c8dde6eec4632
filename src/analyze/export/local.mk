libtimem_a_SOURCES += src/analyze/export/csv.c
libtimem_a_SOURCES += src/analyze/export/folded.c
libtimem_a_SOURCES += src/analyze/export/otlp.c
libtimem_a_SOURCES += src/analyze/export/parquet.c
libtimem_a_SOURCES += src/analyze/export/pprof.c
libtimem_a_SOURCES += src/analyze/export/several.c
libtimem_a_SOURCES += src/analyze/export/stack_input.c
libtimem_a_SOURCES += src/analyze/export/stack_input.h
libtimem_a_SOURCES += src/analyze/export/stacks.c
libtimem_a_SOURCES += src/analyze/export/stacks.h
libtimem_a_SOURCES += src/analyze/export/trace.c
libtimem_a_SOURCES += src/analyze/export/trace_counters.c
libtimem_a_SOURCES += src/analyze/export/trace_events.c
libtimem_a_SOURCES += src/analyze/export/trace_events.h
libtimem_a_SOURCES += src/analyze/export/trace_processes.c

EXTRA_DIST += src/analyze/export/pprof.proto

if HAVE_PPROF
pprof_generated = src/analyze/export/pprof.pb-c.c src/analyze/export/pprof.pb-c.h
nodist_libtimem_a_SOURCES = $(pprof_generated)
BUILT_SOURCES += $(pprof_generated)
CLEANFILES += $(pprof_generated)
AM_CPPFLAGS += $(PROTOBUF_C_CPPFLAGS)

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

src/analyze/export/pprof.$(OBJEXT): src/analyze/export/pprof.pb-c.h
endif
