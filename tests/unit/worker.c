#include "timem/base/worker.h"
#include "timem/base/thread.h"

#include <criterion/criterion.h>
#include <sched.h>

#define AMPLE_NS (20 * NS_PER_S)

struct task {
    struct worker worker;
    sem_t entered;
    sem_t released;
    sem_t destroyed;
    int runs;
};

static struct task task;

static void prepare(void)
{
    sem_init(&task.entered, 0, 0);
    sem_init(&task.released, 0, 0);
    sem_init(&task.destroyed, 0, 0);
}

TestSuite(worker, .init = prepare, .timeout = 60);

static void hang_until_released(void *state)
{
    struct task *own = state;
    sem_post(&own->entered);
    thread_wait(&own->released, AMPLE_NS);
    own->runs++;
}

static void sleep_until_stopped(void *state)
{
    struct task *own = state;
    while (worker_sleep(&own->worker, AMPLE_NS)) {
        sem_post(&own->entered);
    }
}

static void note_destruction(void *state)
{
    sem_post(&((struct task *)state)->destroyed);
}

static const struct worker_type hanging = {
    .name = "hanging", .run = hang_until_released, .runs_on_request = true};

Test(worker, runs_once_for_each_request)
{
    cr_assert_eq(worker_start(&task.worker, &hanging, &task), 0);
    for (int request = 1; request <= 3; request++) {
        worker_submit(&task.worker);
        cr_assert(worker_is_busy(&task.worker));
        sem_post(&task.released);
        while (worker_is_busy(&task.worker)) {
            sched_yield();
        }
        cr_assert_eq(task.runs, request);
    }
    cr_assert(worker_stop(&task.worker, AMPLE_NS));
    cr_assert_eq(task.runs, 3);
    worker_dispose(&task.worker, note_destruction, &task);
    cr_assert_eq(sem_trywait(&task.destroyed), 0);
}

Test(worker, a_thread_that_hangs_is_abandoned_and_frees_its_own_state)
{
    cr_assert_eq(worker_start(&task.worker, &hanging, &task), 0);
    worker_submit(&task.worker);
    cr_assert(thread_wait(&task.entered, AMPLE_NS));
    cr_assert_not(worker_stop(&task.worker, NS_PER_MS));
    cr_assert_not(worker_stop(&task.worker, WORKER_NO_LIMIT));
    worker_dispose(&task.worker, note_destruction, &task);
    cr_assert_neq(sem_trywait(&task.destroyed), 0);
    sem_post(&task.released);
    cr_assert(thread_wait(&task.destroyed, AMPLE_NS));
}

Test(worker, a_sleeping_thread_is_woken_stopped_and_started_again)
{
    static const struct worker_type sleeping = {.name = "sleeping", .run = sleep_until_stopped};
    cr_assert(worker_stop(&task.worker, 0));
    for (int round = 0; round < 2; round++) {
        cr_assert_eq(worker_start(&task.worker, &sleeping, &task), 0);
        worker_wake(&task.worker);
        cr_assert(thread_wait(&task.entered, AMPLE_NS / 2));
        cr_assert(worker_stop(&task.worker, AMPLE_NS / 2));
        cr_assert_not(worker_is_started(&task.worker));
    }
}
