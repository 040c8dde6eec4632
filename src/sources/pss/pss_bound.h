/* Bounds on the job's memory from rare readings of PSS and frequent ones of RSS. A reading shows by
 * how much RSS overcounts. Later, that shrinks only as pages are copied or given up; earlier, it
 * was smaller only by what has become shared since. Each moment gets the tighter of the two bounds.
 * Start from {0}. */
#ifndef TIMEM_PSS_BOUND_H
#define TIMEM_PSS_BOUND_H

#include "timem/sources/footprint.h"

/* Sums over the job's processes. The last four are parts of `pss_bytes`. */
struct pss_reading {
    uint64_t rss_bytes;
    uint64_t pss_bytes;
    uint64_t swap_bytes;
    uint64_t file_bytes;
    uint64_t shmem_bytes;
    uint64_t lazy_bytes; /* given back with MADV_FREE, but not yet taken */
    uint64_t huge_bytes; /* transparent huge pages */
};

/* A run of samples. */
struct pss_stretch {
    uint64_t highest_level;
    uint64_t last_rss;
    uint64_t fallen; /* sums of the steps' */
    uint64_t joined;
    uint64_t faulted;
    uint64_t high; /* going by the reading before it */
};

struct pss_bound {
    uint64_t pages_per_huge_copy; /* where a write copies a whole huge page; otherwise 0 */
    uint64_t low;
    uint64_t high; /* up to the last reading */
    struct pss_reading last;
    struct pss_stretch since_last;

    /* The same samples, divided at the moment when a reading was requested. */
    struct pss_stretch before_request;
    struct pss_stretch after_request;
};

/* The part of a reading's PSS that the kernel could not simply reclaim. */
uint64_t pss_reading_needed(const struct pss_reading *reading);

void pss_bound_add_step(struct pss_bound *bound, const struct footprint_step *step);

/* A reading describes the job from its request on, however many samples pass before it comes. */
void pss_bound_note_request(struct pss_bound *bound);
void pss_bound_add_reading(struct pss_bound *bound, const struct pss_reading *reading);
uint64_t pss_bound_high(const struct pss_bound *bound);

#endif
