/* Background threads. They inherit the sampling thread's mask, so they take no signals. A thread
 * that may hang or must be stopped is best run through worker.h. */
#ifndef TIMEM_THREAD_H
#define TIMEM_THREAD_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts a thread with a 512 KiB stack, whatever the job's stack limit. `name` must last until it
 * runs. Negative errno. */
int thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument);

/* Waits for the semaphore. Returns false if `timeout_ns` passed first. */
bool thread_wait(sem_t *semaphore, uint64_t timeout_ns);

#endif
