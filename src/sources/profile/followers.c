#include "followers.h"

#include "python/remote.h"
#include "snapshot.h"
#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/idmap.h"
#include "timem/base/number.h"
#include "timem/base/worker.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#define IDLE_MS 2000
#define RETRY_NS NS_PER_S

/* The interrupt and the switch to the follower take tens of microseconds. One that has to wait for
 * its turn waits for a millisecond or more. */
#define PROMPT_NS (200 * NS_PER_US)

/* From Linux 6.12, a thread that asks for a shorter turn than the running one's goes first. The
 * usual turn is 0.7 ms or more, and ours must be long enough for the read. */
#define SLICE_NS (500 * NS_PER_US)

#define QUEUE_MAX 256

struct follower {
    struct followers *all;
    size_t ring;
    struct worker worker;
    atomic_bool has_ended;
    uint64_t next_start_ns;

    pthread_mutex_t lock; /* guards the rest */
    struct python_reader *reader;
    uint64_t drained_ns;
    struct sequel queue[QUEUE_MAX]; /* read, but not yet drained */
    size_t head;
    size_t tail;
};

struct followers {
    struct perf_rings *rings;
    bool has_chain;
    size_t stack_bytes;
    int stop_fd;
    bool is_stopped;
    struct follower **by_ring; /* each made when it is first needed */
    atomic_bool has_work;

    pthread_mutex_t lock;      /* guards the rest */
    struct idmap interpreters; /* by pid */
};

void sequel_free(struct sequel *sequel)
{
    free(sequel->python);
    free(sequel->stack);
    *sequel = (struct sequel){0};
}

struct followers *followers_create(struct perf_rings *rings, bool has_chain, size_t stack_bytes)
{
    struct followers *followers = calloc(1, sizeof *followers);
    if (!followers) {
        return NULL;
    }
    followers->rings = rings;
    followers->has_chain = has_chain;
    followers->stack_bytes = stack_bytes;
    followers->has_work = stack_bytes > 0;
    followers->stop_fd = eventfd(0, EFD_CLOEXEC);
    followers->by_ring = calloc(perf_rings_count(rings), sizeof(struct follower *));
    pthread_mutex_init(&followers->lock, NULL);
    if (followers->stop_fd < 0 || !followers->by_ring) {
        followers_destroy(followers);
        return NULL;
    }
    return followers;
}

void followers_destroy(struct followers *followers)
{
    if (!followers) {
        return;
    }
    for (size_t i = 0; followers->by_ring && i < perf_rings_count(followers->rings); i++) {
        struct follower *follower = followers->by_ring[i];
        if (follower) {
            while (follower->tail != follower->head) {
                sequel_free(&follower->queue[follower->tail++ % QUEUE_MAX]);
            }
            python_reader_destroy(follower->reader);
            pthread_mutex_destroy(&follower->lock);
            free(follower);
        }
    }
    idmap_free(&followers->interpreters, free);
    pthread_mutex_destroy(&followers->lock);
    fd_close(&followers->stop_fd);
    free(followers->by_ring);
    free(followers);
}

/* NULL forgets the process. */
static void set_interpreter(struct followers *followers, uint32_t pid,
                            const struct python_interpreter *interpreter)
{
    struct python_interpreter *copy = interpreter ? malloc(sizeof *copy) : NULL;
    pthread_mutex_lock(&followers->lock);
    free(idmap_take(&followers->interpreters, pid));
    if (copy && idmap_put(&followers->interpreters, pid, copy)) {
        *copy = *interpreter;
    } else {
        free(copy);
    }
    pthread_mutex_unlock(&followers->lock);
}

static bool get_interpreter(struct followers *followers, uint32_t pid,
                            struct python_interpreter *interpreter)
{
    pthread_mutex_lock(&followers->lock);
    const struct python_interpreter *found = idmap_get(&followers->interpreters, pid);
    if (found) {
        *interpreter = *found;
    }
    pthread_mutex_unlock(&followers->lock);
    return found != NULL;
}

void followers_introduce(struct followers *followers, pid_t pid,
                         const struct python_interpreter *interpreter)
{
    set_interpreter(followers, (uint32_t)pid, interpreter);
    if (kill(pid, 0) != 0) {
        set_interpreter(followers, (uint32_t)pid, NULL); /* its exit may have gone by */
    }
    if (!atomic_exchange(&followers->has_work, true)) {
        perf_rings_wake(followers->rings);
    }
}

bool followers_have_work(struct followers *followers)
{
    return atomic_load(&followers->has_work);
}

/* The read ends where the stack's memory does. It counts only if the thread stood still. It begins
 * at sp, because the kernel's own copy stops at the first page that was never touched. */
static void read_whole_stack(struct sequel *sequel, const struct moment *moment, size_t wanted)
{
    char *bytes = malloc(wanted);
    size_t size = bytes ? remote_read_some(moment->pid, moment->sp, bytes, wanted) & ~(size_t)7 : 0;
    char top[MOMENT_STACK_BYTES];
    size_t top_bytes = u64_min(moment->stack_bytes, sizeof top);
    if (size > 0 && remote_read(moment->pid, moment->sp, top, top_bytes) == 0 &&
        memcmp(top, moment->stack, top_bytes) == 0) {
        sequel->stack = bytes;
        sequel->stack_bytes = size;
    } else {
        free(bytes);
    }
}

/* Under the follower's lock. `interpreter` may be NULL. */
static struct sequel read_sequel(struct follower *follower, const struct perf_record *record,
                                 const struct python_interpreter *interpreter, bool took_cpu)
{
    struct sequel sequel = {.tid = record->tid, .boot_ns = record->boot_ns};
    struct sample_parts parts = sample_split(record, follower->all->has_chain);
    if (parts.abi != PERF_SAMPLE_REGS_ABI_64) {
        return sequel;
    }
    struct moment moment = {
        .pid = (pid_t)record->pid,
        .tid = (pid_t)record->tid,
        .boot_ns = record->boot_ns,
        .sp = parts.registers[SAMPLED_SP],
        .stack = parts.stack,
        .stack_bytes = parts.stack_bytes,
        .took_cpu = took_cpu,
    };
    if (interpreter) {
        sequel.python = python_read(follower->reader, interpreter, &moment);
    }
    if (took_cpu && follower->all->stack_bytes > 0) {
        read_whole_stack(&sequel, &moment, follower->all->stack_bytes);
    }
    return sequel;
}

/* False if it found nothing. */
static bool follow_sample(struct follower *follower, const struct perf_record *record)
{
    struct python_interpreter interpreter;
    bool is_python = get_interpreter(follower->all, record->pid, &interpreter);
    bool found = false;
    pthread_mutex_lock(&follower->lock);
    if (record->boot_ns > follower->drained_ns && follower->head - follower->tail < QUEUE_MAX) {
        bool took_cpu = sched_getcpu() == perf_rings_cpu(follower->all->rings, follower->ring) &&
                        clock_boot_ns() - record->boot_ns < PROMPT_NS;
        struct sequel sequel =
            read_sequel(follower, record, is_python ? &interpreter : NULL, took_cpu);
        found = sequel.stack || (sequel.python && !sequel.python->error);
        if (sequel.stack || sequel.python) {
            follower->queue[follower->head++ % QUEUE_MAX] = sequel;
        }
    }
    pthread_mutex_unlock(&follower->lock);
    return found;
}

/* Where either fails, more reads come too late, and those are counted. */
static void go_first_on(int cpu)
{
    cpu_set_t *set = CPU_ALLOC(cpu + 1);
    if (set) {
        CPU_ZERO_S(CPU_ALLOC_SIZE(cpu + 1), set);
        CPU_SET_S(cpu, CPU_ALLOC_SIZE(cpu + 1), set);
        sched_setaffinity(0, CPU_ALLOC_SIZE(cpu + 1), set);
        CPU_FREE(set);
    }
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attr = {0};
    if (syscall(SYS_sched_getattr, 0, &attr, sizeof attr, 0) == 0 &&
        (attr.policy == SCHED_OTHER || attr.policy == SCHED_BATCH)) {
        attr.policy = SCHED_OTHER;
        attr.runtime = SLICE_NS;
        syscall(SYS_sched_setattr, 0, &attr, 0);
    }
}

static void follow(void *argument)
{
    struct follower *follower = argument;
    struct perf_rings *rings = follower->all->rings;
    go_first_on(perf_rings_cpu(rings, follower->ring));
    struct pollfd polled[] = {{.fd = perf_rings_fd(rings, follower->ring), .events = POLLIN},
                              {.fd = follower->all->stop_fd, .events = POLLIN}};
    uint64_t position = 0;
    uint64_t useful_ns = clock_boot_ns();
    while (poll(polled, ARRAY_LENGTH(polled), IDLE_MS) > 0 && polled[0].revents == POLLIN &&
           !polled[1].revents && clock_boot_ns() - useful_ns < IDLE_MS * NS_PER_MS) {
        uint64_t body[SAMPLE_HEAD_WORDS + MOMENT_STACK_BYTES / 8];
        struct perf_record record;
        bool is_read =
            perf_rings_peek(rings, follower->ring, &position, body, sizeof body, &record) &&
            follow_sample(follower, &record);
        useful_ns = is_read ? record.boot_ns : useful_ns;
        /* The records before an unknown process's sample may tell that it is a fork of Python. */
        if (!is_read || follower->all->stack_bytes > 0 ||
            perf_rings_is_filling(rings, follower->ring)) {
            perf_rings_wake(rings);
        }
    }
    atomic_store(&follower->has_ended, true);
    perf_rings_wake(rings);
}

static struct follower *follower_of(struct followers *followers, size_t ring)
{
    if (!followers->by_ring[ring]) {
        struct follower *follower = calloc(1, sizeof *follower);
        struct python_reader *reader = follower ? python_reader_create() : NULL;
        if (!reader) {
            free(follower);
            return NULL;
        }
        follower->all = followers;
        follower->ring = ring;
        follower->reader = reader;
        pthread_mutex_init(&follower->lock, NULL);
        followers->by_ring[ring] = follower;
    }
    return followers->by_ring[ring];
}

static void start(struct follower *follower, uint64_t now_ns)
{
    if (!worker_is_started(&follower->worker) && !follower->all->is_stopped &&
        now_ns >= follower->next_start_ns) {
        atomic_store(&follower->has_ended, false);
        static const struct worker_type type = {.name = "timem-follow", .run = follow};
        worker_start(&follower->worker, &type, follower);
        follower->next_start_ns = now_ns + RETRY_NS;
    }
}

static struct sequel take_sample(struct followers *followers, const struct perf_record *record)
{
    struct python_interpreter interpreter;
    bool is_python = get_interpreter(followers, record->pid, &interpreter);
    struct follower *follower =
        is_python || followers->stack_bytes > 0 ? follower_of(followers, record->ring) : NULL;
    struct sequel sequel = {0};
    if (!follower) {
        return sequel;
    }
    pthread_mutex_lock(&follower->lock);
    while (follower->tail != follower->head &&
           follower->queue[follower->tail % QUEUE_MAX].boot_ns <= record->boot_ns) {
        sequel_free(&sequel);
        sequel = follower->queue[follower->tail++ % QUEUE_MAX];
    }
    if (sequel.boot_ns != record->boot_ns || sequel.tid != record->tid) {
        sequel_free(&sequel);
        sequel = read_sequel(follower, record, is_python ? &interpreter : NULL, false);
    }
    follower->drained_ns = record->boot_ns;
    pthread_mutex_unlock(&follower->lock);
    start(follower, record->boot_ns);
    return sequel;
}

struct sequel followers_take(struct followers *followers, const struct perf_record *record)
{
    if (!followers_have_work(followers)) {
        return (struct sequel){0};
    }
    const struct task_body *task = record->body;
    struct python_interpreter interpreter;
    if (record->type == PERF_RECORD_SAMPLE) {
        return take_sample(followers, record);
    }
    if (record->type == PERF_RECORD_FORK && task->pid != task->parent_pid) {
        bool is_python = get_interpreter(followers, task->parent_pid, &interpreter);
        set_interpreter(followers, task->pid, is_python ? &interpreter : NULL);
    } else if ((record->type == PERF_RECORD_EXIT && task->pid == task->tid) ||
               (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))) {
        set_interpreter(followers, task->pid, NULL);
    }
    return (struct sequel){0};
}

bool followers_watch(struct followers *followers, size_t ring)
{
    struct follower *follower = followers->by_ring[ring];
    if (follower && (followers->is_stopped || atomic_load(&follower->has_ended))) {
        worker_stop(&follower->worker, WORKER_NO_LIMIT);
    }
    return follower && worker_is_started(&follower->worker);
}

void followers_stop(struct followers *followers)
{
    followers->is_stopped = true;
    eventfd_write(followers->stop_fd, 1);
    for (size_t i = 0; i < perf_rings_count(followers->rings); i++) {
        followers_watch(followers, i);
    }
}
