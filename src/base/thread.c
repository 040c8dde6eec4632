#include "timem/base/thread.h"

#include "timem/base/clock.h"

#include <errno.h>
#include <stdlib.h>

#define STACK_BYTES ((size_t)512 * 1024)

struct start {
    const char *name;
    void *(*body)(void *);
    void *argument;
};

/* A thread names itself, since naming another takes a file in /proc. */
static void *run_named(void *argument)
{
    struct start start = *(struct start *)argument;
    free(argument);
    pthread_setname_np(pthread_self(), start.name);
    return start.body(start.argument);
}

int thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument)
{
    struct start *start = malloc(sizeof *start);
    if (!start) {
        return -ENOMEM;
    }
    *start = (struct start){name, body, argument};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int error = pthread_create(thread, &attributes, run_named, start);
    pthread_attr_destroy(&attributes);
    if (error) {
        free(start);
    }
    return -error;
}

bool thread_wait(sem_t *semaphore, uint64_t timeout_ns)
{
    /* sem_clockwait would ignore steps of the clock, but clusters' glibc 2.28 lacks it. */
    struct timespec deadline = clock_timespec(clock_unix_ns() + timeout_ns);
    while (sem_timedwait(semaphore, &deadline) != 0) {
        if (errno != EINTR) {
            return false;
        }
    }
    return true;
}
