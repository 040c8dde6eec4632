/* A document as the parts of the page that need no script. */
#ifndef TIMEM_PLOT_HTML_REPORT_H
#define TIMEM_PLOT_HTML_REPORT_H

#include "timem/report/document.h"

/* The heading, the findings, the gauges and the request come first. `charts` is markup, which goes
 * between those and the tables; without gauges, it follows the tables. `jobs` is the markup for a
 * list's table of jobs, or NULL. With `all`, no row is folded. */
void render_html(struct text *out, const struct document *document, const char *charts,
                 const char *jobs, bool all);

#endif
