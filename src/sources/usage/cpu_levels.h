/* How long the job kept how many CPUs busy. Start with a `count` of 0. */
#ifndef TIMEM_CPU_LEVELS_H
#define TIMEM_CPU_LEVELS_H

#include <stddef.h>
#include <stdint.h>

#define CPU_LEVELS_MAX 2048

struct cpu_level {
    uint64_t wall_ns;
    uint64_t cpu_ns;
};

struct cpu_levels {
    size_t count; /* the entries from here on are not set, and so take no memory */

    /* Entry N sums the stretches in which at least N and fewer than N + 1 CPUs were busy. */
    struct cpu_level at[CPU_LEVELS_MAX];
};

void cpu_levels_add(struct cpu_levels *levels, uint64_t wall_ns, uint64_t cpu_ns);

/* The fewest CPUs on which the same work would take at most a tenth longer. */
uint64_t cpu_levels_needed(const struct cpu_levels *levels);

#endif
