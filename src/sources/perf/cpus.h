/* The node's CPUs: our own, on which we may run, and the others. */
#ifndef TIMEM_PERF_CPUS_H
#define TIMEM_PERF_CPUS_H

#include <sched.h>
#include <stdbool.h>

#define CPUS_MAX 8192

struct cpus {
    cpu_set_t online[CPUS_MAX / CPU_SETSIZE];
    cpu_set_t own[CPUS_MAX / CPU_SETSIZE];
    size_t own_count;
    size_t other_count;
};

/* Finds the CPUs. If `running_pid` is not 0, "our own" are those of that running job. */
void cpus_find(struct cpus *cpus, pid_t running_pid);
bool cpus_is_online(const struct cpus *cpus, int cpu);
bool cpus_is_own(const struct cpus *cpus, int cpu);

#endif
