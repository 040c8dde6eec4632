libtimem_a_SOURCES += \
	src/analyze/plot/annotations.c src/analyze/plot/annotations.h \
	src/analyze/plot/axis.c src/analyze/plot/axis.h \
	src/analyze/plot/canvas.c src/analyze/plot/canvas.h \
	src/analyze/plot/compose.c src/analyze/plot/compose.h \
	src/analyze/plot/crowd.c src/analyze/plot/crowd.h \
	src/analyze/plot/flame.c src/analyze/plot/flame.h \
	src/analyze/plot/grid.c src/analyze/plot/grid.h \
	src/analyze/plot/history.c src/analyze/plot/history.h \
	src/analyze/plot/html.c \
	src/analyze/plot/label.c src/analyze/plot/label.h \
	src/analyze/plot/meter.c src/analyze/plot/meter.h \
	src/analyze/plot/picture.c src/analyze/plot/picture.h \
	src/analyze/plot/plot.c \
	src/analyze/plot/quantity.c src/analyze/plot/quantity.h \
	src/analyze/plot/render.h \
	src/analyze/plot/roster.c src/analyze/plot/roster.h \
	src/analyze/plot/series.c src/analyze/plot/series.h \
	src/analyze/plot/survey.c src/analyze/plot/survey.h \
	src/analyze/plot/svg.c src/analyze/plot/svg.h \
	src/analyze/plot/svg_panel.c \
	src/analyze/plot/terminal.c \
	src/analyze/plot/wait_map.c src/analyze/plot/wait_map.h

plot_embed = $(srcdir)/src/analyze/plot/embed.sh
plot_page = $(srcdir)/src/analyze/plot/page
# The page runs them as one script, in this order.
plot_scripts = $(plot_page)/common.js $(plot_page)/notes.js $(plot_page)/charts.js \
	$(plot_page)/flame.js $(plot_page)/main.js

EXTRA_DIST += src/analyze/plot/embed.sh src/analyze/plot/page
BUILT_SOURCES += src/analyze/plot/page.inc
CLEANFILES += src/analyze/plot/page.inc

src/analyze/plot/html.$(OBJEXT): src/analyze/plot/page.inc
src/analyze/plot/page.inc: $(plot_embed) $(plot_scripts) $(plot_page)/body.html \
		$(plot_page)/page.css $(DYGRAPHS_SCRIPT) config.status
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { \
	  $(SHELL) $(plot_embed) page_body $(plot_page)/body.html && \
	  $(SHELL) $(plot_embed) page_style $(plot_page)/page.css && \
	  $(SHELL) $(plot_embed) page_script $(plot_scripts) && \
	  $(SHELL) $(plot_embed) dygraphs_script $(DYGRAPHS_SCRIPT) && \
	  $(SHELL) $(plot_embed) dygraphs_licence $(DYGRAPHS_LICENCE); } >$@.new && mv $@.new $@

dist_examples_SCRIPTS += examples/plot_history.py
unit_test_sources += tests/unit/plot.c
