/* What happened to the job's resident memory between two samples. Start from {0}. */
#ifndef TIMEM_FOOTPRINT_H
#define TIMEM_FOOTPRINT_H

#include "timem/sources/proctree.h"

/* One step between samples. Sizes are in bytes, and each page fault counts as a page. */
struct footprint_step {
    uint64_t rss_before;
    uint64_t rss;
    uint64_t level;   /* `rss`, plus the spikes that the kernel's high-water marks reveal */
    uint64_t fallen;  /* what processes gave up, however much others grew meanwhile */
    uint64_t joined;  /* growth that may be shared: new processes, mapped files, shared memory */
    uint64_t faulted; /* faulted pages: an upper bound on copy-on-write */
    uint64_t faulted_unseen; /* the part of processes that have ended */
    bool any_ended;          /* a process that a sample had seen has ended */
};

struct footprint {
    struct footprint_process *processes; /* as last seen, in the tree's order */
    size_t count;
    size_t capacity;
    uint64_t known_peak; /* the highest mark accounted for, gone processes included */
    uint64_t rss;
    uint64_t largest_rss; /* of one process in `rss` */
    uint64_t faults;
};

/* Works out the step since the last sample; call it at every sample. Returns false if the job's
 * memory is unknown. */
bool footprint_update(struct footprint *footprint, const struct proctree *tree,
                      const struct sample *sample, struct footprint_step *step);
void footprint_free(struct footprint *footprint);

#endif
