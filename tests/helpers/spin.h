/* What the workloads of the profiler's tests share. */
#ifndef TIMEM_TESTS_SPIN_H
#define TIMEM_TESTS_SPIN_H

#include <time.h>

#if defined(__clang__)
#define OWN_FRAME __attribute__((noinline))
#else
#define OWN_FRAME __attribute__((noipa))
#endif
#define NO_TAIL_CALL() __asm__ volatile("" : : : "memory")

static inline double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

OWN_FRAME static void burn(double seconds)
{
    for (double end = thread_seconds() + seconds; thread_seconds() < end;) {
        for (int i = 0; i < 1000000; i++) {
            __asm__ volatile("");
        }
    }
}

#endif
