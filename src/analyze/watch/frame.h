/* What watch shows: a screen, or plain lines. */
#ifndef TIMEM_WATCH_FRAME_H
#define TIMEM_WATCH_FRAME_H

#include "status.h"

#include "timem/base/terminal.h"

/* The jobs of a watchlist at one moment, the oldest first. */
struct frame {
    const struct watchlist *list;
    struct job_status *jobs;
    size_t job_count;
};

/* Whole lines. It tries to keep within `height` by showing less. */
void frame_print(struct text *out, const struct frame *frame, struct terminal terminal,
                 size_t height);

/* Lines for what is new. `said` starts from {0}, and remembers what is not. */
void frame_print_news(struct text *out, const struct frame *frame, struct tally *said);

/* The figures, each with its chart. */
void charts_print(struct text *out, const struct job_status *job, struct terminal terminal);

/* How the ranks differ, and at most so many that stand out. */
void spread_print(struct text *out, const struct job_status *job, size_t outliers_max);

#endif
