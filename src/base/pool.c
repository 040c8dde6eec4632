#include "timem/base/pool.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/base/progress.h"
#include "timem/base/thread.h"

#include <sched.h>

#define CPU_THREADS_MAX 4
#define THREADS_MAX 16

/* A thread takes many tasks in batches, with one turn for each, since to hand over a turn can cost
 * more than a task. It runs their sequels itself: their data is in its CPU's cache. */
#define BATCH_MAX 8
#define BATCHES_MIN 128

/* How often the pool asks whether its threads have kept half a CPU busy between them. */
#define REVIEW_NS (20 * NS_PER_MS)

struct pool {
    size_t count;
    const char *doing;
    pool_task *task;
    void *context;

    size_t batch_size;
    size_t started;
    size_t turn; /* the first task of the batch that has it */
    pthread_mutex_t lock;
    pthread_cond_t turn_moved[THREADS_MAX]; /* by batch, so that a move wakes one thread */

    /* Only the caller's thread uses these. */
    pthread_t others[THREADS_MAX - 1];
    size_t other_count;
    uint64_t reviewed_ns;
    uint64_t reviewed_cpu_ns;
};

static _Thread_local struct batch {
    struct pool *pool; /* NULL outside a task */
    size_t first;
    size_t sequel_count;
    pool_sequel *sequels[BATCH_MAX];
    void *results[BATCH_MAX];
} own;

static pthread_cond_t *find_signal(struct pool *pool, size_t first)
{
    return &pool->turn_moved[first / pool->batch_size % THREADS_MAX];
}

bool pool_has_turn(void)
{
    return !own.pool || __atomic_load_n(&own.pool->turn, __ATOMIC_ACQUIRE) == own.first;
}

void pool_wait_turn(void)
{
    if (!pool_has_turn()) {
        pthread_mutex_lock(&own.pool->lock);
        while (!pool_has_turn()) {
            pthread_cond_wait(find_signal(own.pool, own.first), &own.pool->lock);
        }
        pthread_mutex_unlock(&own.pool->lock);
    }
    /* A sequel that logs comes back here. */
    size_t count = own.sequel_count;
    own.sequel_count = 0;
    for (size_t i = 0; i < count; i++) {
        own.sequels[i](own.pool->context, own.results[i]);
    }
}

void pool_leave_for_turn(pool_sequel *sequel, void *result)
{
    own.sequels[own.sequel_count] = sequel;
    own.results[own.sequel_count++] = result;
}

static bool run_batch(struct pool *pool)
{
    size_t first = __atomic_fetch_add(&pool->started, pool->batch_size, __ATOMIC_RELAXED);
    size_t end = u64_min(first + pool->batch_size, pool->count);
    if (first >= end) {
        return false;
    }
    own = (struct batch){.pool = pool, .first = first};
    for (size_t index = first; index < end; index++) {
        pool->task(pool->context, index);
    }
    pool_wait_turn();
    if (pool->doing && end < pool->count) {
        progress_show("%s %zu of %zu", pool->doing, end + 1, pool->count);
    }
    pthread_mutex_lock(&pool->lock);
    __atomic_store_n(&pool->turn, end, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(find_signal(pool, end));
    return true;
}

static void *run_batches(void *pool)
{
    while (run_batch(pool)) {
    }
    return NULL;
}

static size_t count_cpus(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0
               ? u64_min((uint64_t)CPU_COUNT(&allowed), CPU_THREADS_MAX)
               : CPU_THREADS_MAX;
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
           thread_start(&pool->others[pool->other_count], "timem-pool", run_batches, pool) == 0) {
        pool->other_count++;
    }
}

void pool_run(size_t count, const char *doing, pool_task *task, void *context)
{
    struct batch outer = own;
    struct pool pool = {.count = count,
                        .doing = doing,
                        .task = task,
                        .context = context,
                        .batch_size = u64_min(count / BATCHES_MIN + 1, BATCH_MAX),
                        .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < THREADS_MAX; i++) {
        pthread_cond_init(&pool.turn_moved[i], NULL);
    }
    do {
        if (!outer.pool || outer.pool->count == 1) {
            review_threads(&pool);
        }
    } while (run_batch(&pool));
    while (pool.other_count > 0) {
        pthread_join(pool.others[--pool.other_count], NULL);
    }
    own = outer;
    if (doing) {
        progress_clear();
    }
}
