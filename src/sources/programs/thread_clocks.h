/* The CPU time of each of the job's threads. As a thread exits, the kernel reports it in parts, one
 * for each CPU. */
#ifndef TIMEM_PROGRAMS_THREAD_CLOCKS_H
#define TIMEM_PROGRAMS_THREAD_CLOCKS_H

#include "timem/sources/perf.h"

struct thread_clocks;

struct thread_clock {
    pid_t pid;
    uint32_t parts;
    uint64_t cpu_ns;
    uint64_t boot_ns;
};

/* Opens the clocks from the command's exec on. `percent` and the errors are as for
 * perf_rings_open. */
int thread_clocks_open(pid_t command, unsigned percent, struct thread_clocks **clocks);
void thread_clocks_close(struct thread_clocks *clocks);

/* The clocks' rings, to wait on and to ask for losses. */
const struct perf_rings *thread_clocks_rings(const struct thread_clocks *clocks);

/* Empties the rings. All clocks from the previous call must have been taken. */
void thread_clocks_collect(struct thread_clocks *clocks);

/* The next clock that was collected, if it is from before `boot_ns`; otherwise NULL. */
const struct thread_clock *thread_clocks_take(struct thread_clocks *clocks, uint64_t boot_ns);

/* The command's first thread is not reported; this reads its time so far. */
bool thread_clocks_read_first(const struct thread_clocks *clocks, uint64_t *cpu_ns);

#endif
