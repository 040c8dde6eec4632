/* Whether a level rose steadily to the end, from a history of any length in constant memory. */
#ifndef TIMEM_FOLD_GROWTH_H
#define TIMEM_FOLD_GROWTH_H

#include "timem/model/activity.h"

#define GROWTH_POINTS 64

/* Start from {0}. Each point is the lowest reading of an equal share of the time, so that spikes
 * and garbage that is collected again do not count. */
struct growth {
    struct growth_point points[GROWTH_POINTS];
    size_t count;
    uint64_t width_ns;
};

/* Times must not fall. */
void growth_add(struct growth *growth, uint64_t t_ns, uint64_t level);

/* The longest straight rise that lasts to the end and takes at least half the time; or zeros. */
struct rise growth_find_rise(const struct growth *growth);

#endif
