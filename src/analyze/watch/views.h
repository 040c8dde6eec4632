/* What watch shows: a screen, or lines for a log. */
#ifndef TIMEM_WATCH_VIEWS_H
#define TIMEM_WATCH_VIEWS_H

#include "phrases.h"

#include "timem/base/terminal.h"

#define AWAITING_RANKS "Waiting a minute, in case the missing ranks' files are only late"

/* screen.c: appends whole lines. A table of jobs is cut to fit `height`. */
void watch_screen_print(struct text *out, const struct watchlist *list, struct terminal terminal,
                        size_t height);

/* log_lines.c: appends lines for what has changed. `printed` starts from {0}, and remembers what
 * earlier calls have said. */
void watch_log_print(struct text *out, const struct watchlist *list, struct tally *printed);

/* charts.c: adds a line for each resource, with its figure and its chart. */
void watch_add_charts(struct document *document, const struct live_job *job,
                      struct terminal terminal);

/* spread.c: adds a table of how the ranks differ now, and names those that stand out. */
void watch_add_spread(struct document *document, const struct live_job *job);

#endif
