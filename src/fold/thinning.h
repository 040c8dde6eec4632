/* A history in a bounded number of points. Time is cut into cells of 2^shift ns, each with at most
 * one point. When the points run out the cells double, so all parts of a run stay equally sharp. */
#ifndef TIMEM_FOLD_THINNING_H
#define TIMEM_FOLD_THINNING_H

#include "codec.h"

/* A point is `width` numbers: a time, a level (or VALUE_UNKNOWN), and any counters. Set the first
 * three members, and zero the rest. */
struct thinned {
    size_t width;
    size_t limit;
    bool keeps_last; /* a cell's point has its last time and counters, rather than its first */

    uint64_t *numbers;
    size_t count;
    size_t capacity;
    uint64_t shift;
    bool lost_levels; /* a cell holds only the highest of several different levels */
    bool failed;      /* memory ran out */
};

enum {
    POINT_TIME,
    POINT_LEVEL
};

static inline uint64_t *thinned_point(const struct thinned *thinned, size_t index)
{
    return thinned->numbers + index * thinned->width;
}

/* Times must be below 2^63, and must not fall. */
void thinned_add(struct thinned *thinned, const uint64_t *point);

void thinned_code(struct thinned *thinned, struct codec *codec);
void thinned_free(struct thinned *thinned);

#endif
