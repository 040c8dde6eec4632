#include "timem/base/pool.h"

#include "timem/base/number.h"
#include "timem/base/progress.h"
#include "timem/base/thread.h"

#include <sched.h>
#include <stdlib.h>

#define CPU_THREADS_MAX 4
#define THREADS_MAX POOL_FILE_THREADS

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
    bool *has_passed; /* NULL if there is one thread */
};

static _Thread_local struct running_task {
    struct pool *pool; /* NULL unless it runs beside other tasks and has not passed its turn */
    size_t index;
    bool is_inside;
} running;

size_t pool_cpu_threads(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0
               ? u64_min((uint64_t)CPU_COUNT(&allowed), CPU_THREADS_MAX)
               : CPU_THREADS_MAX;
}

static void show_turn(const struct pool *pool)
{
    if (pool->doing && pool->count > 1 && pool->turn < pool->count) {
        progress_show("%s %zu of %zu", pool->doing, pool->turn + 1, pool->count);
    }
}

static bool find_turn(bool waits)
{
    struct pool *pool = running.pool;
    if (!pool) {
        return true;
    }
    pthread_mutex_lock(&pool->lock);
    while (waits && pool->turn < running.index) {
        pthread_cond_wait(&pool->turn_moved[running.index % THREADS_MAX], &pool->lock);
    }
    bool has_turn = pool->turn == running.index;
    pthread_mutex_unlock(&pool->lock);
    return has_turn;
}

void pool_wait_turn(void)
{
    find_turn(true);
}

bool pool_has_turn(void)
{
    return find_turn(false);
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
        pool->turn++;
    }
    show_turn(pool);
    pthread_cond_t *next = &pool->turn_moved[pool->turn % THREADS_MAX];
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(next);
}

static void *run_tasks(void *argument)
{
    struct pool *pool = argument;
    for (size_t i; (i = __atomic_fetch_add(&pool->started, 1, __ATOMIC_RELAXED)) < pool->count;) {
        running = (struct running_task){pool->has_passed ? pool : NULL, i, true};
        pool->task(pool->context, i);
        pool_pass_turn();
        if (!pool->has_passed) {
            pool->turn++;
            show_turn(pool);
        }
    }
    return NULL;
}

void pool_run(size_t count, size_t threads, const char *doing, pool_task *task, void *context)
{
    struct running_task outer = running;
    struct pool pool = {.count = count,
                        .doing = outer.is_inside ? NULL : doing,
                        .task = task,
                        .context = context,
                        .lock = PTHREAD_MUTEX_INITIALIZER};
    if (count == 1) {
        /* A lone task may have threads of its own. */
        task(context, 0);
        return;
    }
    threads = outer.is_inside ? 1 : u64_min(u64_min(threads, THREADS_MAX), count);
    pool.has_passed = threads > 1 ? calloc(count, sizeof *pool.has_passed) : NULL;
    for (size_t i = 0; i < THREADS_MAX; i++) {
        pthread_cond_init(&pool.turn_moved[i], NULL);
    }
    pthread_t others[THREADS_MAX];
    size_t other_count = 0;
    while (pool.has_passed && other_count + 1 < threads &&
           thread_start(&others[other_count], "timem-pool", run_tasks, &pool) == 0) {
        other_count++;
    }
    run_tasks(&pool);
    while (other_count > 0) {
        pthread_join(others[--other_count], NULL);
    }
    free(pool.has_passed);
    running = outer;
    if (pool.doing) {
        progress_clear();
    }
}
