#include "timem/base/worker.h"

#include "timem/base/thread.h"

static void serve_requests(struct worker *worker)
{
    while (!worker_is_stopping(worker)) {
        if (sem_wait(&worker->wake) == 0 && worker_is_busy(worker)) {
            uint64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
            worker->type->run(worker->state);
            worker->cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
            atomic_store(&worker->is_busy, false);
        }
    }
}

static void *run_thread(void *argument)
{
    struct worker *worker = argument;
    if (worker->type->runs_on_request) {
        serve_requests(worker);
    } else {
        worker->type->run(worker->state);
    }
    sem_post(&worker->ended);
    if (atomic_exchange(&worker->has_one_user, true)) {
        worker->destroy(worker->state);
    }
    return NULL;
}

int worker_start(struct worker *worker, const struct worker_type *type, void *state)
{
    *worker = (struct worker){.type = type, .state = state};
    sem_init(&worker->wake, 0, 0);
    sem_init(&worker->ended, 0, 0);
    int error = thread_start(&worker->thread, type->name, run_thread, worker);
    worker->is_started = error == 0;
    return error;
}

bool worker_is_started(const struct worker *worker)
{
    return worker->is_started;
}

void worker_submit(struct worker *worker)
{
    atomic_store(&worker->is_busy, true);
    worker_wake(worker);
}

bool worker_is_busy(const struct worker *worker)
{
    return atomic_load(&worker->is_busy);
}

void worker_wake(struct worker *worker)
{
    if (worker->type->interrupt) {
        worker->type->interrupt(worker->state);
    } else {
        sem_post(&worker->wake);
    }
}

bool worker_sleep(struct worker *worker, uint64_t timeout_ns)
{
    thread_wait(&worker->wake, timeout_ns);
    return !worker_is_stopping(worker);
}

bool worker_is_stopping(const struct worker *worker)
{
    return atomic_load(&worker->is_stopping);
}

void worker_request_stop(struct worker *worker)
{
    if (worker->is_started && !atomic_exchange(&worker->is_stopping, true)) {
        worker_wake(worker);
    }
}

bool worker_stop(struct worker *worker, uint64_t limit_ns)
{
    if (worker->is_started) {
        worker_request_stop(worker);
        worker->is_started = false;
        worker->is_abandoned =
            limit_ns != WORKER_NO_LIMIT && !thread_wait(&worker->ended, limit_ns);
        if (worker->is_abandoned) {
            pthread_detach(worker->thread);
        } else {
            pthread_join(worker->thread, NULL);
        }
    }
    return !worker->is_abandoned;
}

void worker_dispose(struct worker *worker, void (*destroy)(void *state), void *state)
{
    worker->destroy = destroy;
    if (!worker->is_abandoned || atomic_exchange(&worker->has_one_user, true)) {
        destroy(state);
    }
}
