/* The last minutes of one figure, in a ring of equal slots: its size and the cost of reading it do
 * not depend on the length of the run. Times are seconds since the command's start. */
#ifndef TIMEM_WATCH_RECENT_H
#define TIMEM_WATCH_RECENT_H

#include "../common/series.h"

/* The slots that a chart can show, and spare ones for a rank whose file is ahead of the others. */
#define RECENT_SHOWN 300
#define RECENT_LEAD 60
#define RECENT_SLOTS (RECENT_SHOWN + RECENT_LEAD)

/* Start from {.step = the length of a slot}. */
struct recent {
    double step;
    struct recent_slot {
        float mean;
        float seconds; /* 0 where nothing is known */
    } * slots;         /* NULL until there is a value */
    size_t capacity;   /* grows up to the ring's size, so that a short run takes little memory */
    int64_t newest;    /* the number of the slot that holds the latest time */
    double present;    /* the last level, or the rate of about the last two seconds */
};

struct span_sink recent_sink(struct recent *recent);

/* Adds the RECENT_SHOWN slots that end with number `last` to `sums`, in which NaN is nothing. With
 * `holds`, the present value stands in for slots that are still to come. */
void recent_add_to(const struct recent *recent, int64_t last, bool holds, double *sums);

void recent_free(struct recent *recent);

#endif
