/* Bounds on the job's memory from rare readings of PSS and frequent ones of RSS. Between two
 * readings, memory stayed below the earlier one plus the rise in RSS since, and below the later one
 * plus the fall in RSS before it. Start from {0}. */
#ifndef TIMEM_PSS_BOUND_H
#define TIMEM_PSS_BOUND_H

#include <stdint.h>

/* Sums over the job's processes. */
struct pss_reading {
    uint64_t rss_bytes;
    uint64_t pss_bytes;
    uint64_t swap_bytes;
};

/* A run of samples. */
struct pss_stretch {
    uint64_t lowest_rss;
    uint64_t highest_level;
    uint64_t deepest_fall;
    uint64_t high; /* going by the reading before it */
};

struct pss_bound {
    uint64_t low;
    uint64_t high; /* up to the last reading */
    struct pss_reading last;
    struct pss_stretch since_last;

    /* The same samples, divided where a reading was asked for. */
    struct pss_stretch before_request;
    struct pss_stretch after_request;
};

/* `level` is the most that RSS reached since the sample before, and `rss` what it is now. */
void pss_bound_add_sample(struct pss_bound *bound, uint64_t level, uint64_t rss);

/* A reading describes the job from its request on, however many samples pass before it comes. */
void pss_bound_note_request(struct pss_bound *bound);
void pss_bound_add_reading(struct pss_bound *bound, const struct pss_reading *reading);
uint64_t pss_bound_high(const struct pss_bound *bound);

#endif
