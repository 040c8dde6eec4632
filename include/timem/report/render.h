/* The three ways to show a document. None of them knows a figure by name. */
#ifndef TIMEM_RENDER_H
#define TIMEM_RENDER_H

#include "timem/report/document.h"

#define SCREEN_LINES 24
#define SCREEN_COLUMNS 80
#define SCREEN_LABEL_WIDTH 10

/* The rows of a list that a terminal shows, unless it shows all. */
#define SCREEN_ROWS 20

struct text_style {
    size_t width; /* at which lines are wrapped; 0 for SCREEN_COLUMNS */
    bool all;
    bool colour;
    bool utf8;
    const char *option_name; /* "--all", if the reader can use it to see more; or NULL */

    /* For timem's classic report: starts each line of a finding or a note. Nothing is wrapped then,
     * and only tables are followed by an empty line. */
    const char *prefix;
};

/* Appends whole lines, with an empty one between paragraphs. */
void render_text(struct text *out, const struct document *document, const struct text_style *style);

/* Appends one object. `flush`, if not NULL, is offered `out` after each item of a long list, and
 * returns false to stop. */
bool render_json(struct text *out, const struct document *document,
                 bool flush(const void *context, struct text *out), const void *context);

/* Wording that the renderers share: "45%" or "<1%", and "In step 1, rank 3 on n01 and 2 more". */
struct human render_percent(double fraction);
void render_finding_subject(struct text *out, const struct finding *finding);

#endif
