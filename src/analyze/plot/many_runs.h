/* One quantity over many runs, usually the ranks of a job: its spread, and a heat map of run by
 * time. Its memory does not grow with the number of runs. */
#ifndef TIMEM_PLOT_MANY_RUNS_H
#define TIMEM_PLOT_MANY_RUNS_H

#include "../common/bins.h"
#include "picture.h"
#include "run_list.h"

/* Set the first two members and zero the rest. */
struct many_runs {
    const struct run_list *list;
    size_t heat_rows; /* the most there is room for; 0 for no heat map */
    struct bins spread;
    struct bins heat;     /* low and high compare the means of the runs in a row */
    struct bins extremes; /* low and high are those of any moment */
};

/* Adds the list's entry of that index, which ran from `start` to `end`. */
void many_runs_add(struct many_runs *runs, size_t index, const struct series *series, double start,
                   double end);

/* Call these only after a series with values was added. */
void many_runs_draw_spread(const struct many_runs *runs, const struct quantity *quantity,
                           struct picture *picture);
void many_runs_draw_heat(const struct many_runs *runs, const struct quantity *quantity,
                         struct picture *picture, size_t columns);

/* How many runs share a row of the heat map. */
size_t many_runs_per_row(const struct many_runs *runs);

void many_runs_free(struct many_runs *runs);

#endif
