libtimem_a_SOURCES += src/analyze/plot/annotations.c
libtimem_a_SOURCES += src/analyze/plot/annotations.h
libtimem_a_SOURCES += src/analyze/plot/axis.c
libtimem_a_SOURCES += src/analyze/plot/axis.h
libtimem_a_SOURCES += src/analyze/plot/canvas.c
libtimem_a_SOURCES += src/analyze/plot/canvas.h
libtimem_a_SOURCES += src/analyze/plot/compose.c
libtimem_a_SOURCES += src/analyze/plot/compose.h
libtimem_a_SOURCES += src/analyze/plot/flame.c
libtimem_a_SOURCES += src/analyze/plot/flame.h
libtimem_a_SOURCES += src/analyze/plot/history.c
libtimem_a_SOURCES += src/analyze/plot/history.h
libtimem_a_SOURCES += src/analyze/plot/html.c
libtimem_a_SOURCES += src/analyze/plot/html_report.c
libtimem_a_SOURCES += src/analyze/plot/html_report.h
libtimem_a_SOURCES += src/analyze/plot/label.c
libtimem_a_SOURCES += src/analyze/plot/label.h
libtimem_a_SOURCES += src/analyze/plot/many_runs.c
libtimem_a_SOURCES += src/analyze/plot/many_runs.h
libtimem_a_SOURCES += src/analyze/plot/names.c
libtimem_a_SOURCES += src/analyze/plot/names.h
libtimem_a_SOURCES += src/analyze/plot/picture.c
libtimem_a_SOURCES += src/analyze/plot/picture.h
libtimem_a_SOURCES += src/analyze/plot/plot.c
libtimem_a_SOURCES += src/analyze/plot/plot_data.c
libtimem_a_SOURCES += src/analyze/plot/plot_data.h
libtimem_a_SOURCES += src/analyze/plot/program_stacks.c
libtimem_a_SOURCES += src/analyze/plot/program_stacks.h
libtimem_a_SOURCES += src/analyze/plot/quantity.c
libtimem_a_SOURCES += src/analyze/plot/quantity.h
libtimem_a_SOURCES += src/analyze/plot/render.h
libtimem_a_SOURCES += src/analyze/plot/run_list.c
libtimem_a_SOURCES += src/analyze/plot/run_list.h
libtimem_a_SOURCES += src/analyze/plot/step_timeline.c
libtimem_a_SOURCES += src/analyze/plot/step_timeline.h
libtimem_a_SOURCES += src/analyze/plot/svg.c
libtimem_a_SOURCES += src/analyze/plot/svg.h
libtimem_a_SOURCES += src/analyze/plot/svg_panel.c
libtimem_a_SOURCES += src/analyze/plot/terminal.c
libtimem_a_SOURCES += src/analyze/plot/wait_map.c
libtimem_a_SOURCES += src/analyze/plot/wait_map.h

plot_embed = $(srcdir)/src/analyze/plot/embed.sh
plot_page = $(srcdir)/src/analyze/plot/page
# The page runs them as one script, in this order.
plot_scripts = $(plot_page)/common.js $(plot_page)/notes.js $(plot_page)/charts.js \
	$(plot_page)/programs.js $(plot_page)/flame.js $(plot_page)/jobs.js $(plot_page)/main.js

EXTRA_DIST += src/analyze/plot/embed.sh src/analyze/plot/page
BUILT_SOURCES += src/analyze/plot/page.inc
CLEANFILES += src/analyze/plot/page.inc

src/analyze/plot/html.$(OBJEXT): src/analyze/plot/page.inc
src/analyze/plot/page.inc: $(plot_embed) $(plot_scripts) $(plot_page)/body.html \
		$(plot_page)/jobs.html $(plot_page)/page.css $(DYGRAPHS_SCRIPT) config.status
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { \
	  $(SHELL) $(plot_embed) page_body $(plot_page)/body.html && \
	  $(SHELL) $(plot_embed) page_jobs $(plot_page)/jobs.html && \
	  $(SHELL) $(plot_embed) page_style $(plot_page)/page.css && \
	  $(SHELL) $(plot_embed) page_script $(plot_scripts) && \
	  $(SHELL) $(plot_embed) dygraphs_script $(DYGRAPHS_SCRIPT) && \
	  $(SHELL) $(plot_embed) dygraphs_licence $(DYGRAPHS_LICENCE); } >$@.new && mv $@.new $@

dist_examples_SCRIPTS += examples/plot_history.py
unit_test_sources += tests/unit/plot.c
libtimem_a_SOURCES += src/analyze/plot/by_date.c
libtimem_a_SOURCES += src/analyze/plot/by_date.h
