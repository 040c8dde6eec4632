#include "timem/base/pool.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/base/progress.h"
#include "timem/base/thread.h"

#include <sched.h>
#include <stdlib.h>

#define CPU_THREADS_MAX 4
#define THREADS_MAX 16

/* Most waits for a turn are shorter than going to sleep and waking. To yield instead would cost
 * whole time slices on a busy machine. */
#define SPIN_NS (40 * NS_PER_US)

/* How often the pool asks whether its threads have kept half a CPU busy between them. */
#define REVIEW_NS (20 * NS_PER_MS)

struct pool {
    size_t count;
    const char *doing;
    pool_task *task;
    void *context;

    pthread_mutex_t lock;
    pthread_cond_t
        turn_moved[THREADS_MAX]; /* by index, so that a move wakes few who must wait on */
    size_t started;
    size_t turn;
    bool *has_passed; /* NULL if there can be only one thread */

    /* Only the caller's thread uses these. */
    pthread_t others[THREADS_MAX - 1];
    size_t other_count;
    uint64_t reviewed_ns;
    uint64_t reviewed_cpu_ns;
};

static _Thread_local struct running_task {
    struct pool *pool; /* NULL unless it runs beside other tasks and has not passed its turn */
    size_t index;
    bool is_inside;
} running;

static size_t count_cpus(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0
               ? u64_min((uint64_t)CPU_COUNT(&allowed), CPU_THREADS_MAX)
               : CPU_THREADS_MAX;
}

bool pool_has_turn(void)
{
    return !running.pool || __atomic_load_n(&running.pool->turn, __ATOMIC_ACQUIRE) == running.index;
}

void pool_wait_turn(void)
{
    struct pool *pool = running.pool;
    if (pool_has_turn()) {
        return;
    }
    for (uint64_t end_ns = clock_boot_ns() + SPIN_NS;
         __atomic_load_n(&pool->turn, __ATOMIC_ACQUIRE) + 1 == running.index && clock_boot_ns() < end_ns;) {
    }
    if (!pool_has_turn()) {
        pthread_mutex_lock(&pool->lock);
        while (!pool_has_turn()) {
            pthread_cond_wait(&pool->turn_moved[running.index % THREADS_MAX], &pool->lock);
        }
        pthread_mutex_unlock(&pool->lock);
    }
}

void pool_pass_turn(void)
{
    struct pool *pool = running.pool;
    if (!pool) {
        return;
    }
    running.pool = NULL;
    pthread_mutex_lock(&pool->lock);
    pool->has_passed[running.index] = true;
    while (pool->turn < pool->count && pool->has_passed[pool->turn]) {
        __atomic_add_fetch(&pool->turn, 1, __ATOMIC_RELEASE);
    }
    if (pool->doing && pool->turn < pool->count) {
        progress_show("%s %zu of %zu", pool->doing, pool->turn + 1, pool->count);
    }
    pthread_cond_t *next = &pool->turn_moved[pool->turn % THREADS_MAX];
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(next);
}

static bool run_next_task(struct pool *pool)
{
    size_t index = __atomic_fetch_add(&pool->started, 1, __ATOMIC_RELAXED);
    if (index < pool->count) {
        running = (struct running_task){pool->has_passed ? pool : NULL, index, true};
        pool->task(pool->context, index);
        pool_pass_turn();
    }
    return index < pool->count;
}

static void *run_tasks(void *pool)
{
    while (run_next_task(pool)) {
    }
    return NULL;
}

static void review_threads(struct pool *pool)
{
    uint64_t now_ns = clock_boot_ns();
    if (now_ns - pool->reviewed_ns < REVIEW_NS) {
        return;
    }
    uint64_t cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    size_t wanted = pool->reviewed_ns == 0 ? count_cpus()
                    : cpu_ns - pool->reviewed_cpu_ns < (now_ns - pool->reviewed_ns) / 2
                        ? 2 * (pool->other_count + 1)
                        : 0;
    pool->reviewed_ns = now_ns;
    pool->reviewed_cpu_ns = cpu_ns;
    while (pool->other_count + 1 < u64_min(u64_min(wanted, THREADS_MAX), pool->count) &&
           thread_start(&pool->others[pool->other_count], "timem-pool", run_tasks, pool) == 0) {
        pool->other_count++;
    }
}

void pool_run(size_t count, const char *doing, pool_task *task, void *context)
{
    /* A lone task may have threads of its own. */
    if (count == 1 && !running.is_inside) {
        task(context, 0);
        return;
    }
    struct running_task outer = running;
    struct pool pool = {.count = count,
                        .doing = doing,
                        .task = task,
                        .context = context,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .has_passed = outer.is_inside ? NULL : calloc(count, sizeof(bool))};
    for (size_t i = 0; i < THREADS_MAX; i++) {
        pthread_cond_init(&pool.turn_moved[i], NULL);
    }
    do {
        if (pool.has_passed) {
            review_threads(&pool);
        }
    } while (run_next_task(&pool));
    while (pool.other_count > 0) {
        pthread_join(pool.others[--pool.other_count], NULL);
    }
    free(pool.has_passed);
    running = outer;
    if (doing) {
        progress_clear();
    }
}
