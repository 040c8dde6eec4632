#include "timem/base/thread.h"

#include "timem/base/clock.h"

#include <errno.h>

#define STACK_BYTES ((size_t)512 * 1024)

int thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int error = pthread_create(thread, &attributes, body, argument);
    pthread_attr_destroy(&attributes);
    if (error == 0) {
        pthread_setname_np(*thread, name);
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
