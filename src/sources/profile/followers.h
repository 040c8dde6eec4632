/* Reads what a sample does not hold, in time: Python's frames, and a deep stack's outer part.
 *
 * A program can call a million functions a second, so this must be read before the thread runs on.
 * For each CPU that needs it, a thread of ours, bound to that CPU, sleeps on the CPU's ring. The
 * sample wakes it, and the kernel lets it run first: it reads for a moment and sleeps
 * again. Python's frames in a sample that no follower saw are read when it is drained, which is
 * often too late. */
#ifndef TIMEM_PROFILE_FOLLOWERS_H
#define TIMEM_PROFILE_FOLLOWERS_H

#include "python/reader.h"
#include "timem/sources/perf.h"

/* What was read for one sample. */
struct sequel {
    uint32_t tid;
    uint64_t boot_ns;
    struct python_stack *python; /* or NULL */
    char *stack;                 /* from the sample's sp up; or NULL */
    size_t stack_bytes;
};

void sequel_free(struct sequel *sequel);

struct followers;

/* `has_chain`: whether samples begin with the kernel's call chain. If `stack_bytes` is more than a
 * sample holds, every stack is followed that far. NULL without memory. */
struct followers *followers_create(struct perf_rings *rings, bool has_chain, size_t stack_bytes);
void followers_destroy(struct followers *followers);

/* Says that a process runs Python; its forks then do too. From any thread. */
void followers_introduce(struct followers *followers, pid_t pid,
                         const struct python_interpreter *interpreter);

/* The rest are for the thread that drains the rings. */

/* Takes each record in order, and may start a follower. Only a sample's sequel holds anything. */
struct sequel followers_take(struct followers *followers, const struct perf_record *record);

/* Whether any samples have needed following. */
bool followers_have_work(struct followers *followers);

/* Whether a follower has that ring's wake-ups. It ends when its CPU has had no work for it. */
bool followers_watch(struct followers *followers, size_t ring);

/* Ends them all, for good. */
void followers_stop(struct followers *followers);

#endif
