/* Turns successive readings of one quantity into a series: a level as it is, a counter as its rate
 * over measured time. */
#ifndef TIMEM_PLOT_METER_H
#define TIMEM_PLOT_METER_H

#include "series.h"

#include "timem/model/sample.h"

struct reading {
    uint64_t t_ns;
    uint64_t value; /* or VALUE_UNKNOWN */
};

/* Set the first four members and zero the rest. */
struct meter {
    struct series series;
    uint64_t window_ns; /* the shortest time over which a rate is taken; 0 for a level */
    double scale;       /* multiplies each value */
    bool stepped; /* the counter moves in coarse steps: the window doubles after the first second */

    struct reading last;
    /* The latest window is held back, since a remainder too short for a rate may yet join it. */
    struct reading held_from;
    struct reading open_from;
    bool holding;
    bool sealed; /* the held window ended at a mark */
    bool joined; /* the next span follows the one before without a gap */
};

/* `origin_ns` is when counters were zero. */
void meter_start(struct meter *meter, uint64_t origin_ns);

/* Readings come in time order. `unwatched` says that sampling had stopped since the last one: a
 * level is then unknown for that time, while a counter still gives its mean rate. */
void meter_add(struct meter *meter, struct reading reading, const struct sample *sample,
               bool unwatched);

void meter_finish(struct meter *meter);

static inline double seconds_of(uint64_t ns)
{
    return (double)ns / 1e9;
}

#endif
