#include "cpu_readers.h"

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

/* A read within this time means that the CPU reader ran before the sampled thread. The interrupt
 * and the switch take tens of microseconds, while waiting for a turn takes a millisecond or
 * more. */
#define PROMPT_NS (200 * NS_PER_US)

/* From Linux 6.12, a thread that asks for a shorter turn than the running one's goes first. The
 * usual turn is 0.7 ms or more. On a crowded CPU the shortest does best, and is long enough for
 * Python's frames, but not for a deep stack. */
#define SLICE_NS (100 * NS_PER_US)
#define DEEP_SLICE_NS (500 * NS_PER_US)

#define QUEUE_MAX 256

struct cpu_reader {
    struct cpu_readers *all;
    size_t ring;
    struct worker worker;
    atomic_bool has_ended;
    uint64_t next_start_ns;

    pthread_mutex_t lock; /* guards the rest */
    struct python_reader *reader;
    uint64_t drained_ns;
    struct sample_extra queue[QUEUE_MAX]; /* read, but not yet drained */
    size_t head;
    size_t tail;
};

struct cpu_readers {
    struct perf_rings *rings;
    bool has_chain;
    size_t stack_bytes;
    int stop_fd;
    bool is_stopped;
    struct cpu_reader **by_ring; /* each made when it is first needed */
    atomic_bool has_work;

    pthread_mutex_t lock;      /* guards the rest */
    struct idmap interpreters; /* by pid */
};

void sample_extra_free(struct sample_extra *extra)
{
    free(extra->python);
    free(extra->stack);
    *extra = (struct sample_extra){0};
}

struct cpu_readers *cpu_readers_create(struct perf_rings *rings, bool has_chain, size_t stack_bytes)
{
    struct cpu_readers *cpu_readers = calloc(1, sizeof *cpu_readers);
    if (!cpu_readers) {
        return NULL;
    }
    cpu_readers->rings = rings;
    cpu_readers->has_chain = has_chain;
    cpu_readers->stack_bytes = stack_bytes;
    cpu_readers->has_work = stack_bytes > 0;
    cpu_readers->stop_fd = eventfd(0, EFD_CLOEXEC);
    cpu_readers->by_ring = calloc(perf_rings_count(rings), sizeof(struct cpu_reader *));
    pthread_mutex_init(&cpu_readers->lock, NULL);
    if (cpu_readers->stop_fd < 0 || !cpu_readers->by_ring) {
        cpu_readers_destroy(cpu_readers);
        return NULL;
    }
    return cpu_readers;
}

void cpu_readers_destroy(struct cpu_readers *cpu_readers)
{
    if (!cpu_readers) {
        return;
    }
    for (size_t i = 0; cpu_readers->by_ring && i < perf_rings_count(cpu_readers->rings); i++) {
        struct cpu_reader *cpu_reader = cpu_readers->by_ring[i];
        if (cpu_reader) {
            while (cpu_reader->tail != cpu_reader->head) {
                sample_extra_free(&cpu_reader->queue[cpu_reader->tail++ % QUEUE_MAX]);
            }
            python_reader_destroy(cpu_reader->reader);
            pthread_mutex_destroy(&cpu_reader->lock);
            free(cpu_reader);
        }
    }
    idmap_free(&cpu_readers->interpreters, free);
    pthread_mutex_destroy(&cpu_readers->lock);
    fd_close(&cpu_readers->stop_fd);
    free(cpu_readers->by_ring);
    free(cpu_readers);
}

/* Notes a process's interpreter, or forgets the process if `interpreter` is NULL. */
static void set_interpreter(struct cpu_readers *cpu_readers, uint32_t pid,
                            const struct python_interpreter *interpreter)
{
    struct python_interpreter *copy = interpreter ? malloc(sizeof *copy) : NULL;
    pthread_mutex_lock(&cpu_readers->lock);
    free(idmap_take(&cpu_readers->interpreters, pid));
    if (copy && idmap_put(&cpu_readers->interpreters, pid, copy)) {
        *copy = *interpreter;
    } else {
        free(copy);
    }
    pthread_mutex_unlock(&cpu_readers->lock);
}

static bool get_interpreter(struct cpu_readers *cpu_readers, uint32_t pid,
                            struct python_interpreter *interpreter)
{
    pthread_mutex_lock(&cpu_readers->lock);
    const struct python_interpreter *found = idmap_get(&cpu_readers->interpreters, pid);
    if (found) {
        *interpreter = *found;
    }
    pthread_mutex_unlock(&cpu_readers->lock);
    return found != NULL;
}

void cpu_readers_introduce(struct cpu_readers *cpu_readers, pid_t pid,
                           const struct python_interpreter *interpreter)
{
    set_interpreter(cpu_readers, (uint32_t)pid, interpreter);
    if (kill(pid, 0) != 0) {
        set_interpreter(cpu_readers, (uint32_t)pid, NULL); /* its exit may have gone by */
    }
    if (!atomic_exchange(&cpu_readers->has_work, true)) {
        perf_rings_wake(cpu_readers->rings);
    }
}

bool cpu_readers_have_work(struct cpu_readers *cpu_readers)
{
    return atomic_load(&cpu_readers->has_work);
}

/* Reads a stack up to the end of its memory, and keeps it only if the thread has not run since the
 * sample. The read begins at sp, because the kernel's own copy stops at the first page that was
 * never touched. */
static void read_whole_stack(struct sample_extra *extra, const struct moment *moment, size_t wanted)
{
    char *bytes = malloc(wanted);
    size_t size = bytes ? remote_read_some(moment->pid, moment->sp, bytes, wanted) & ~(size_t)7 : 0;
    char top[MOMENT_STACK_BYTES];
    size_t top_bytes = u64_min(moment->stack_bytes, sizeof top);
    if (size > 0 && remote_read(moment->pid, moment->sp, top, top_bytes) == 0 &&
        memcmp(top, moment->stack, top_bytes) == 0) {
        extra->stack = bytes;
        extra->stack_bytes = size;
    } else {
        free(bytes);
    }
}

/* Reads what the sample lacks. The caller holds the CPU reader's lock. `interpreter` may be
 * NULL. */
static struct sample_extra read_extra(struct cpu_reader *cpu_reader,
                                      const struct perf_record *record,
                                      const struct python_interpreter *interpreter, bool took_cpu)
{
    struct sample_extra extra = {.tid = record->tid, .boot_ns = record->boot_ns};
    struct sample_parts parts = sample_split(record, cpu_reader->all->has_chain);
    if (parts.abi != PERF_SAMPLE_REGS_ABI_64) {
        return extra;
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
        extra.python = python_read(cpu_reader->reader, interpreter, &moment);
    }
    if (took_cpu && cpu_reader->all->stack_bytes > 0) {
        read_whole_stack(&extra, &moment, cpu_reader->all->stack_bytes);
    }
    return extra;
}

/* Reads and queues what a new sample lacks. Returns false if it found nothing. */
static bool follow_sample(struct cpu_reader *cpu_reader, const struct perf_record *record)
{
    struct python_interpreter interpreter;
    bool is_python = get_interpreter(cpu_reader->all, record->pid, &interpreter);
    bool found = false;
    pthread_mutex_lock(&cpu_reader->lock);
    if (record->boot_ns > cpu_reader->drained_ns &&
        cpu_reader->head - cpu_reader->tail < QUEUE_MAX) {
        bool took_cpu =
            sched_getcpu() == perf_rings_cpu(cpu_reader->all->rings, cpu_reader->ring) &&
            clock_boot_ns() - record->boot_ns < PROMPT_NS;
        struct sample_extra extra =
            read_extra(cpu_reader, record, is_python ? &interpreter : NULL, took_cpu);
        found = extra.stack || (extra.python && !extra.python->error);
        if (extra.stack || extra.python) {
            cpu_reader->queue[cpu_reader->head++ % QUEUE_MAX] = extra;
        }
    }
    pthread_mutex_unlock(&cpu_reader->lock);
    return found;
}

/* Binds this thread to `cpu` and asks for a short time slice. If either fails, more reads come too
 * late, and those are counted. */
static void go_first_on(int cpu, uint64_t slice_ns)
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
        attr.runtime = slice_ns;
        syscall(SYS_sched_setattr, 0, &attr, 0);
    }
}

static void follow(void *argument)
{
    struct cpu_reader *cpu_reader = argument;
    struct perf_rings *rings = cpu_reader->all->rings;
    go_first_on(perf_rings_cpu(rings, cpu_reader->ring),
                cpu_reader->all->stack_bytes > 0 ? DEEP_SLICE_NS : SLICE_NS);
    struct pollfd polled[] = {{.fd = perf_rings_fd(rings, cpu_reader->ring), .events = POLLIN},
                              {.fd = cpu_reader->all->stop_fd, .events = POLLIN}};
    uint64_t position = 0;
    uint64_t useful_ns = clock_boot_ns();
    while (poll(polled, ARRAY_LENGTH(polled), IDLE_MS) > 0 && polled[0].revents == POLLIN &&
           !polled[1].revents && clock_boot_ns() - useful_ns < IDLE_MS * NS_PER_MS) {
        uint64_t body[SAMPLE_HEAD_WORDS + MOMENT_STACK_BYTES / 8];
        struct perf_record record;
        bool is_read =
            perf_rings_peek(rings, cpu_reader->ring, &position, body, sizeof body, &record) &&
            follow_sample(cpu_reader, &record);
        useful_ns = is_read ? record.boot_ns : useful_ns;
        /* The records before an unknown process's sample may tell that it is a fork of Python. */
        if (!is_read || cpu_reader->all->stack_bytes > 0 ||
            perf_rings_is_filling(rings, cpu_reader->ring)) {
            perf_rings_wake(rings);
        }
    }
    atomic_store(&cpu_reader->has_ended, true);
    perf_rings_wake(rings);
}

static struct cpu_reader *cpu_reader_of(struct cpu_readers *cpu_readers, size_t ring)
{
    if (!cpu_readers->by_ring[ring]) {
        struct cpu_reader *cpu_reader = calloc(1, sizeof *cpu_reader);
        struct python_reader *reader = cpu_reader ? python_reader_create() : NULL;
        if (!reader) {
            free(cpu_reader);
            return NULL;
        }
        cpu_reader->all = cpu_readers;
        cpu_reader->ring = ring;
        cpu_reader->reader = reader;
        pthread_mutex_init(&cpu_reader->lock, NULL);
        cpu_readers->by_ring[ring] = cpu_reader;
    }
    return cpu_readers->by_ring[ring];
}

static void start(struct cpu_reader *cpu_reader, uint64_t now_ns)
{
    if (!worker_is_started(&cpu_reader->worker) && !cpu_reader->all->is_stopped &&
        now_ns >= cpu_reader->next_start_ns) {
        atomic_store(&cpu_reader->has_ended, false);
        static const struct worker_type type = {.name = "timem-follow", .run = follow};
        worker_start(&cpu_reader->worker, &type, cpu_reader);
        cpu_reader->next_start_ns = now_ns + RETRY_NS;
    }
}

static struct sample_extra take_sample(struct cpu_readers *cpu_readers,
                                       const struct perf_record *record)
{
    struct python_interpreter interpreter;
    bool is_python = get_interpreter(cpu_readers, record->pid, &interpreter);
    struct cpu_reader *cpu_reader =
        is_python || cpu_readers->stack_bytes > 0 ? cpu_reader_of(cpu_readers, record->ring) : NULL;
    struct sample_extra extra = {0};
    if (!cpu_reader) {
        return extra;
    }
    pthread_mutex_lock(&cpu_reader->lock);
    while (cpu_reader->tail != cpu_reader->head &&
           cpu_reader->queue[cpu_reader->tail % QUEUE_MAX].boot_ns <= record->boot_ns) {
        sample_extra_free(&extra);
        extra = cpu_reader->queue[cpu_reader->tail++ % QUEUE_MAX];
    }
    if (extra.boot_ns != record->boot_ns || extra.tid != record->tid) {
        sample_extra_free(&extra);
        extra = read_extra(cpu_reader, record, is_python ? &interpreter : NULL, false);
    }
    cpu_reader->drained_ns = record->boot_ns;
    pthread_mutex_unlock(&cpu_reader->lock);
    start(cpu_reader, record->boot_ns);
    return extra;
}

struct sample_extra cpu_readers_take(struct cpu_readers *cpu_readers,
                                     const struct perf_record *record)
{
    if (!cpu_readers_have_work(cpu_readers)) {
        return (struct sample_extra){0};
    }
    const struct task_body *task = record->body;
    struct python_interpreter interpreter;
    if (record->type == PERF_RECORD_SAMPLE) {
        return take_sample(cpu_readers, record);
    }
    if (record->type == PERF_RECORD_FORK && task->pid != task->parent_pid) {
        bool is_python = get_interpreter(cpu_readers, task->parent_pid, &interpreter);
        set_interpreter(cpu_readers, task->pid, is_python ? &interpreter : NULL);
    } else if ((record->type == PERF_RECORD_EXIT && task->pid == task->tid) ||
               (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))) {
        set_interpreter(cpu_readers, task->pid, NULL);
    }
    return (struct sample_extra){0};
}

bool cpu_readers_cover(struct cpu_readers *cpu_readers, size_t ring)
{
    struct cpu_reader *cpu_reader = cpu_readers->by_ring[ring];
    if (cpu_reader && (cpu_readers->is_stopped || atomic_load(&cpu_reader->has_ended))) {
        worker_stop(&cpu_reader->worker, WORKER_NO_LIMIT);
    }
    return cpu_reader && worker_is_started(&cpu_reader->worker);
}

void cpu_readers_stop(struct cpu_readers *cpu_readers)
{
    cpu_readers->is_stopped = true;
    eventfd_write(cpu_readers->stop_fd, 1);
    for (size_t i = 0; i < perf_rings_count(cpu_readers->rings); i++) {
        cpu_readers_cover(cpu_readers, i);
    }
}
