/* A background thread for work that may be slow or may hang, such as reading a job's /proc files or
 * a dead mount. Its owner can stop it within a time limit, and abandons it if it is stuck.
 *
 * Put a zeroed `struct worker` inside the heap-allocated state that the thread works on, and free
 * that state through worker_dispose. A thread that may be abandoned must use no other memory of its
 * owner's after a call that can hang. Only worker_stop and worker_sleep ever wait. */
#ifndef TIMEM_WORKER_H
#define TIMEM_WORKER_H

#include "timem/base/clock.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Limits for worker_stop: the usual one, and none, for a thread whose result cannot be spared. */
#define WORKER_STOP_LIMIT_NS (500 * NS_PER_MS)
#define WORKER_NO_LIMIT UINT64_MAX

struct worker_type {
    const char *name; /* of the thread; 15 bytes at most */
    void (*run)(void *state);

    /* Whether `run` is called once for each worker_submit. Otherwise it is called once in all. */
    bool runs_on_request;

    /* Wakes a `run` that sleeps somewhere other than worker_sleep, as in poll(2). May be NULL. */
    void (*interrupt)(void *state);
};

/* The members are private, except that `cost_ns` may be read while the worker is not busy. */
struct worker {
    uint64_t cost_ns; /* the CPU time of the last request */
    const struct worker_type *type;
    void *state;
    void (*destroy)(void *state);
    pthread_t thread;
    sem_t wake;
    sem_t ended;
    bool is_started;
    bool is_abandoned;
    atomic_bool is_busy;
    atomic_bool is_stopping;
    atomic_bool has_one_user; /* the thread or the owner has finished with the state */
};

/* Starts the thread, or starts it again after a worker_stop that returned true. Negative errno. */
int worker_start(struct worker *worker, const struct worker_type *type, void *state);

/* Whether the thread has been started, and worker_stop has not been called since. */
bool worker_is_started(const struct worker *worker);

/* Asks an idle worker to run once. The state belongs to its thread until it is no longer busy. */
void worker_submit(struct worker *worker);
bool worker_is_busy(const struct worker *worker);

void worker_wake(struct worker *worker);

/* For the thread: waits for worker_wake or the timeout. Returns false if the thread should end. */
bool worker_sleep(struct worker *worker, uint64_t timeout_ns);

/* For the thread, between the steps of a long task: whether it should end. */
bool worker_is_stopping(const struct worker *worker);

/* Tells the thread to end, without waiting for it. */
void worker_request_stop(struct worker *worker);

/* Tells the thread to end, and waits up to `limit_ns`. Returns false if the thread was abandoned:
 * it may then still be using the state. Does nothing to a worker that is not started. */
bool worker_stop(struct worker *worker, uint64_t limit_ns);

/* After worker_stop: calls `destroy(state)` now, or leaves that to an abandoned thread's end. */
void worker_dispose(struct worker *worker, void (*destroy)(void *state), void *state);

#endif
