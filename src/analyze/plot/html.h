/* The parts of the page that need no script. */
#ifndef TIMEM_PLOT_HTML_H
#define TIMEM_PLOT_HTML_H

#include "../brief.h"
#include "label.h"

/* What ran, how it ended, the findings, the efficiency and the request. */
void html_add_verdict(struct text *out, const struct brief *brief);

/* The tables, the ranks' time in MPI, and the notes. */
void html_add_tables(struct text *out, const struct brief *brief);
void html_add_ranks(struct text *out, const struct brief *brief);

/* Any bytes, as text between two pieces of markup. */
void html_add_text(struct text *out, const char *before, const char *text, size_t length,
                   const char *after);
void html_add_string(struct text *out, const char *before, const char *string, const char *after);

/* Lines that were made for the terminal, as one paragraph of small print. */
void html_add_lines(struct text *out, const char *lines);

#endif
