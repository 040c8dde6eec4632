/* Reads one recording, in one pass, into a series for each quantity selected. */
#ifndef TIMEM_PLOT_HISTORY_H
#define TIMEM_PLOT_HISTORY_H

#include "../common/series.h"
#include "annotations.h"
#include "quantity.h"
#include "step_timeline.h"
#include "wait_map.h"

#include "timem/recording/reader.h"

struct history {
    /* Set by the caller, who zeroes the rest. */
    const struct selection *selection;
    size_t span_limit;
    struct wait_map *waits; /* these four receive their events, unless they are NULL */
    struct flame *flame;
    struct program_stacks *stacks;
    struct step_timeline *timeline;

    struct series *series; /* one for each quantity */
    struct annotations annotations;
    uint64_t sample_count;
    double start;
    double end;
};

/* Logs what fails. The history must be freed either way. */
bool history_read(struct history *history, struct reader *reader);

/* Moves its series and its span of time later, but not its annotations. */
void history_delay(struct history *history, double seconds);
void history_free(struct history *history);

#endif
