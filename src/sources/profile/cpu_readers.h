/* Reads what a sample does not hold: Python's frames, and a deep stack's outer part.
 *
 * A program can call a million functions a second, so this must be read before the sampled thread
 * runs on. For each CPU that needs it, a thread of ours, bound to that CPU, sleeps on the CPU's
 * ring. The sample wakes it and the kernel lets it run first, which the job counts as an
 * involuntary switch. Python's frames in a sample that no CPU reader saw are read when it is
 * drained, which is often too late. */
#ifndef TIMEM_PROFILE_CPU_READERS_H
#define TIMEM_PROFILE_CPU_READERS_H

#include "python/reader.h"
#include "timem/sources/perf.h"

/* What was read for one sample. */
struct sample_extra {
    uint32_t tid;
    uint64_t boot_ns;
    struct python_stack *python; /* or NULL */
    char *stack;                 /* from the sample's sp up; or NULL */
    size_t stack_bytes;
};

void sample_extra_free(struct sample_extra *extra);

struct cpu_readers;

/* `has_chain`: whether samples begin with the kernel's call chain. If `stack_bytes` is more than a
 * sample holds, every stack is followed that far. NULL without memory. */
struct cpu_readers *cpu_readers_create(struct perf_rings *rings, bool has_chain,
                                       size_t stack_bytes);
void cpu_readers_destroy(struct cpu_readers *cpu_readers);

/* Notes that a process, and so each of its forks, runs Python. Any thread may call this. */
void cpu_readers_introduce(struct cpu_readers *cpu_readers, pid_t pid,
                           const struct python_interpreter *interpreter);

/* The rest are for the thread that drains the rings. */

/* Takes each record in order, and may start a CPU reader. For a sample, returns what was read for
 * it. */
struct sample_extra cpu_readers_take(struct cpu_readers *cpu_readers,
                                     const struct perf_record *record);

/* Whether any sample has needed a CPU reader. */
bool cpu_readers_have_work(struct cpu_readers *cpu_readers);

/* Whether a CPU reader is waiting on that ring. A reader ends when its CPU has had no work for
 * it. */
bool cpu_readers_cover(struct cpu_readers *cpu_readers, size_t ring);

/* Stops all the CPU readers, and starts no more. */
void cpu_readers_stop(struct cpu_readers *cpu_readers);

#endif
