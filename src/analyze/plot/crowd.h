/* One quantity over many runs, usually the ranks of a job: its spread, and a heat map of run by
 * time. Its memory does not grow with the number of runs. */
#ifndef TIMEM_PLOT_CROWD_H
#define TIMEM_PLOT_CROWD_H

#include "grid.h"
#include "picture.h"
#include "roster.h"

/* Set the first two members and zero the rest. */
struct crowd {
    const struct roster *roster;
    size_t heat_rows; /* the most there is room for; 0 for no heat map */
    struct grid spread;
    struct grid heat;
};

/* Adds the roster's entry of that index, which ran from `start` to `end`. False without memory. */
bool crowd_add(struct crowd *crowd, size_t index, const struct series *series, double start,
               double end);

/* These are for a crowd to which something was added. False without memory. */
bool crowd_draw_spread(const struct crowd *crowd, const struct quantity *quantity,
                       struct picture *picture);
bool crowd_draw_heat(const struct crowd *crowd, const struct quantity *quantity,
                     struct picture *picture, size_t columns);

/* How many runs share a row of the heat map. */
size_t crowd_runs_per_row(const struct crowd *crowd);

void crowd_free(struct crowd *crowd);

#endif
