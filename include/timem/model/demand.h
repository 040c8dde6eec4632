/* How many CPUs a job would have used, had it been given them. */
#ifndef TIMEM_DEMAND_H
#define TIMEM_DEMAND_H

#include <stdint.h>

/* Whole threads that ran or waited to run, on average. One thread makes at most 1, however long
 * others keep it waiting. A fraction counts only from three quarters: on a busy machine, serial
 * programs that hand over to each other are both runnable for a while. */
static inline uint64_t threads_wanting_cpu(uint64_t wall_ns, uint64_t cpu_ns, uint64_t wait_ns)
{
    return wall_ns > 0 ? (cpu_ns + wait_ns + wall_ns / 4) / wall_ns : 0;
}

#endif
