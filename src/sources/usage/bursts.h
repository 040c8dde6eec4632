/* Threads that work together for less than a sample's period. CPU time cannot tell them from
 * threads that take turns, but the number that are runnable at the moment of each sample can. */
#ifndef TIMEM_BURSTS_H
#define TIMEM_BURSTS_H

#include "timem/model/sample.h"

#define BURST_WIDTH_MAX 256

/* Start from {0}, with `cpus`. */
struct bursts {
    size_t cpus; /* that the job may use; more runnable threads than these only wait */
    size_t widest;
    uint64_t t_ns;
    uint64_t cpu_ns;
    uint64_t sleeps;
    struct {
        uint64_t samples;
        uint64_t ns;           /* the time that they stand for */
    } at[BURST_WIDTH_MAX + 1]; /* by the number of runnable threads */
};

void bursts_add(struct bursts *bursts, const struct sample *sample, size_t runnable);

/* The fewest CPUs on which the run would take at most a tenth longer. */
uint64_t bursts_needed_cpus(const struct bursts *bursts);

#endif
