/* How large perf's rings may be. The kernel charges each ring, and one more page, first to a pool
 * that all of a user's processes on the node share, and then to the process's own `ulimit -l`.
 * Ranks that start late find the pool empty, so what a rank needs must fit its own limit, or else
 * its fair part of the pool. */
#ifndef TIMEM_PERF_BUDGET_H
#define TIMEM_PERF_BUDGET_H

#include "timem/sources/perf.h"

struct budget {
    uint64_t page_bytes;
    uint64_t pool_bytes;  /* this rank's part */
    uint64_t limit_bytes; /* what the process may lock beyond the pool */
    uint64_t ranks;       /* on this node; 1 if that is not known */
};

/* The size of each ring. */
struct ring_plan {
    size_t own_bytes;   /* on the CPUs that we may run on */
    size_t other_bytes; /* on the rest, to which the job could move; 0 for no rings there */
};

/* Finds how much memory may be locked, after raising timem's own soft limit as far as it goes. */
struct budget budget_find(size_t own_cpus, size_t other_cpus);

/* The part of `limit_bytes` that a set of rings may take if it is to be larger than the least. */
uint64_t budget_allowance(const struct budget *budget, const struct perf_ring_needs *needs);

/* What the kernel has charged to our own limit so far. */
uint64_t budget_charged(void);

/* The plan to try first. */
struct ring_plan budget_plan(const struct budget *budget, const struct perf_ring_needs *needs,
                             size_t own_cpus, size_t other_cpus);

/* Halves the largest rings; false if all are at their least. */
bool budget_shrink(const struct budget *budget, const struct perf_ring_needs *needs,
                   struct ring_plan *plan);

#endif
