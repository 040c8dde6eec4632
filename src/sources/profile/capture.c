#include "capture.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/base/text.h"
#include "timem/base/worker.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define STACK_BYTES_WANTED 16384
#define RING_BYTES_WANTED ((size_t)1 << 20)
#define RING_BYTES_LEAST ((size_t)8 << 10)

/* The rings are drained often enough that most programs are read before a build deletes them. */
#define DRAIN_INTERVAL_MS 100

/* For this long, every sample is drained at once, so that a short Python script is recognized
 * before it ends. */
#define EAGER_START_NS NS_PER_S

/* A backlog of this size takes no more samples. At twice the size it takes nothing. */
#define BACKLOG_BYTES ((size_t)32 << 20)

/* Header versions before Linux 5.12 have no name for this flag. */
#define FLAG_BUILD_ID (UINT64_C(1) << 34)

struct capture {
    struct perf_ring_needs needs;
    struct perf_rings *rings;
    struct cpu_readers *cpu_readers;
    uint64_t period_ns;
    size_t stack_bytes;
    bool has_kernel;
    struct worker worker;
    struct text taken; /* the consumer's */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct text backlog; /* perf_records, each followed by its body */
    bool has_gap;        /* a record other than a sample was dropped, and nobody is told yet */
    bool finished;
    uint64_t dropped;
};

static int open_rings(struct capture *capture, pid_t pid, uint64_t period_ns, bool build_ids)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = period_ns,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
                       (capture->has_kernel ? PERF_SAMPLE_CALLCHAIN : 0),
        .sample_regs_user = SAMPLED_REGISTERS,
        .sample_stack_user = STACK_BYTES_WANTED,
        .disabled = 1,
        .enable_on_exec = 1,
        .exclude_kernel = !capture->has_kernel,
        .exclude_hv = 1,
        .exclude_callchain_user = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
    };
    if (build_ids) {
        char *flags = (char *)&attr + offsetof(struct perf_event_attr, read_format) + 8;
        uint64_t bits;
        memcpy(&bits, flags, sizeof bits);
        bits |= FLAG_BUILD_ID;
        memcpy(flags, &bits, sizeof bits);
    }
    int error = perf_rings_open(&attr, pid, &capture->needs, &capture->rings);
    return error == -EINVAL && build_ids ? open_rings(capture, pid, period_ns, false) : error;
}

int capture_open(pid_t pid, uint64_t period_ns, unsigned percent, size_t stack_bytes,
                 struct capture **capture)
{
    struct capture *made = calloc(1, sizeof *made);
    if (!made) {
        return -ENOMEM;
    }
    made->needs = (struct perf_ring_needs){.least_bytes = RING_BYTES_LEAST,
                                           .wanted_bytes = RING_BYTES_WANTED,
                                           .percent = percent,
                                           .wakes_for_samples = true};
    made->has_kernel = true;
    int error = open_rings(made, pid, period_ns, true);
    if (error == -EACCES || error == -EPERM) {
        made->has_kernel = false;
        error = open_rings(made, pid, period_ns, true);
    }
    if (error) {
        free(made);
        return error;
    }
    made->period_ns = period_ns;
    made->stack_bytes = stack_bytes;
    made->cpu_readers = cpu_readers_create(made->rings, made->has_kernel, stack_bytes);
    if (!made->cpu_readers) {
        perf_rings_close(made->rings);
        free(made);
        return -ENOMEM;
    }
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->changed, NULL);
    *capture = made;
    return 0;
}

void capture_close(struct capture *capture)
{
    if (capture) {
        cpu_readers_destroy(capture->cpu_readers);
        perf_rings_close(capture->rings);
        pthread_mutex_destroy(&capture->lock);
        pthread_cond_destroy(&capture->changed);
        text_free(&capture->backlog);
        text_free(&capture->taken);
        free(capture);
    }
}

bool capture_has_kernel(const struct capture *capture)
{
    return capture->has_kernel;
}

uint32_t capture_stack_bytes(const struct capture *capture)
{
    return (uint32_t)u64_max(
        capture->stack_bytes,
        perf_stack_in_ring(STACK_BYTES_WANTED, perf_rings_bytes(capture->rings)));
}

struct cpu_readers *capture_cpu_readers(const struct capture *capture)
{
    return capture->cpu_readers;
}

/* Copies a sample and what was read for it into `snapshot`, and returns the size. */
static size_t copy_sample(struct snapshot *snapshot, const struct sample_parts *parts,
                          const struct sample_extra *extra)
{
    char *end = (char *)snapshot + snapshot_fill(snapshot, parts);
    if (extra->stack_bytes > parts->stack_bytes) {
        end = mempcpy(end, extra->stack + parts->stack_bytes,
                      extra->stack_bytes - parts->stack_bytes);
        snapshot->stack_bytes = extra->stack_bytes;
    }
    if (extra->python) {
        end = mempcpy(end, extra->python, extra->python->size);
        snapshot->has_python = true;
    }
    return (size_t)(end - (char *)snapshot);
}

static bool append(struct capture *capture, const struct perf_record *record,
                   const struct sample_extra *extra)
{
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    if (capture->backlog.length > (is_sample ? BACKLOG_BYTES : 2 * BACKLOG_BYTES)) {
        return false;
    }
    size_t extra_bytes = extra->stack_bytes + (extra->python ? extra->python->size : 0);
    struct perf_record *copy = (void *)text_reserve(
        &capture->backlog, sizeof *copy + sizeof(struct snapshot) + record->size + extra_bytes);
    if (!copy) {
        text_truncate(&capture->backlog, capture->backlog.length);
        return false;
    }
    *copy = *record;
    if (is_sample) {
        struct sample_parts parts = sample_split(record, capture->has_kernel);
        copy->size = copy_sample((void *)(copy + 1), &parts, extra);
    } else if (record->size > 0) {
        memcpy(copy + 1, record->body, record->size);
    }
    capture->backlog.length += sizeof *copy + copy->size;
    return true;
}

static void keep_record(void *context, const struct perf_record *record)
{
    struct capture *capture = context;
    if (capture->has_gap) {
        capture->has_gap = !append(capture, &(struct perf_record){.type = PERF_RECORD_LOST},
                                   &(struct sample_extra){0});
    }
    struct sample_extra extra = cpu_readers_take(capture->cpu_readers, record);
    if (!append(capture, record, &extra)) {
        capture->dropped += record->type == PERF_RECORD_SAMPLE;
        capture->has_gap |= record->type != PERF_RECORD_SAMPLE;
    }
    sample_extra_free(&extra);
}

static void drain(struct capture *capture, bool is_last)
{
    pthread_mutex_lock(&capture->lock);
    perf_rings_drain(capture->rings, keep_record, capture);
    capture->finished = is_last;
    bool has_records = is_last || capture->backlog.length > 0;
    pthread_mutex_unlock(&capture->lock);
    if (has_records) {
        pthread_cond_signal(&capture->changed);
    }
}

/* Chooses which rings wake this thread, and returns how long to wait. Unless the CPU readers need
 * each sample at once, a ring with room for several is left until it may be a quarter full. */
static int choose_rings(struct capture *capture, bool is_eager)
{
    uint64_t wait_ms = DRAIN_INTERVAL_MS;
    for (size_t i = 0; i < perf_rings_count(capture->rings); i++) {
        uint64_t samples = perf_rings_size(capture->rings, i) / 4 / STACK_BYTES_WANTED;
        /* At a low rate, the other records are what fills a ring. */
        uint64_t room_ms = samples * u64_min(capture->period_ns, 10 * NS_PER_MS) / NS_PER_MS;
        bool can_wait = !is_eager && samples > 1 && room_ms > 1;
        wait_ms = can_wait ? u64_min(wait_ms, room_ms) : wait_ms;
        perf_rings_mute(capture->rings, i, cpu_readers_cover(capture->cpu_readers, i) || can_wait);
    }
    return (int)wait_ms;
}

static void drain_until_stopped(void *argument)
{
    struct capture *capture = argument;
    uint64_t eager_until_ns = clock_boot_ns() + EAGER_START_NS;
    for (;;) {
        bool is_eager =
            cpu_readers_have_work(capture->cpu_readers) || clock_boot_ns() < eager_until_ns;
        if (!perf_rings_wait(capture->rings, choose_rings(capture, is_eager))) {
            return;
        }
        drain(capture, false);
    }
}

int capture_start(struct capture *capture)
{
    static const struct worker_type type = {.name = "timem-capture", .run = drain_until_stopped};
    return worker_start(&capture->worker, &type, capture);
}

void capture_stop(struct capture *capture)
{
    perf_rings_stop(capture->rings);
    worker_stop(&capture->worker, WORKER_NO_LIMIT);
    cpu_readers_stop(capture->cpu_readers);
    drain(capture, true);
}

bool capture_next(struct capture *capture, perf_visitor *visit, void *context)
{
    pthread_mutex_lock(&capture->lock);
    while (capture->backlog.length == 0 && !capture->finished) {
        pthread_cond_wait(&capture->changed, &capture->lock);
    }
    struct text taken = capture->backlog;
    capture->backlog = capture->taken;
    bool more = !capture->finished;
    pthread_mutex_unlock(&capture->lock);

    for (size_t at = 0; at < taken.length;) {
        struct perf_record *record = (void *)(taken.data + at);
        record->body = record + 1;
        visit(context, record);
        at += sizeof *record + record->size;
    }
    text_truncate(&taken, 0);
    capture->taken = taken;
    return more;
}

uint64_t capture_lost(const struct capture *capture, bool *exact)
{
    return perf_rings_lost(capture->rings, exact) + capture->dropped;
}

uint64_t capture_unwatched_ns(const struct capture *capture)
{
    return perf_rings_unwatched_ns(capture->rings);
}
