/* The CPU time of each of the job's threads, which the kernel reports as the thread exits. */
#ifndef TIMEM_PROGRAMS_THREAD_CLOCKS_H
#define TIMEM_PROGRAMS_THREAD_CLOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct thread_clocks;

struct thread_clock {
    pid_t pid;
    uint64_t cpu_ns;
    uint64_t boot_ns;
};

/* From the command's exec on. Negative errno, as for perf_rings_open. */
int thread_clocks_open(pid_t command, struct thread_clocks **clocks);
void thread_clocks_close(struct thread_clocks *clocks);

/* Readable when it is time to take the clocks. */
int thread_clocks_fd(const struct thread_clocks *clocks);

/* Takes the next one, if it is from before `boot_ns`. */
bool thread_clocks_take(struct thread_clocks *clocks, uint64_t boot_ns, struct thread_clock *clock);

/* The command's first thread is not reported; this reads its time so far. */
bool thread_clocks_read_first(const struct thread_clocks *clocks, uint64_t *cpu_ns);

#endif
