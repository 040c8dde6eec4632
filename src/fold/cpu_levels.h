/* How long the job kept how many CPUs busy. Start from {0}. */
#ifndef TIMEM_FOLD_CPU_LEVELS_H
#define TIMEM_FOLD_CPU_LEVELS_H

#include "codec.h"

#define CPU_LEVELS_MAX 2048

struct cpu_level {
    uint64_t wall_ns;
    uint64_t cpu_ns;
};

struct cpu_levels {
    /* Entry N sums the stretches in which at least N and fewer than N + 1 CPUs were busy. */
    struct cpu_level *at;
    size_t count;
    size_t capacity;
    bool failed; /* memory ran out */
};

/* Starts with room for most jobs, so that sampling seldom allocates. */
void cpu_levels_init(struct cpu_levels *levels);

void cpu_levels_add(struct cpu_levels *levels, uint64_t wall_ns, uint64_t cpu_ns);

/* The fewest CPUs on which the same work would take at most a tenth longer, if the stretch `open`
 * were added. 0 if memory ran out. */
uint64_t cpu_levels_needed(const struct cpu_levels *levels, struct cpu_level open);

void cpu_levels_code(struct cpu_levels *levels, struct codec *codec);
void cpu_levels_free(struct cpu_levels *levels);

#endif
