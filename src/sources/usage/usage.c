/* What advice and diagnosis need to know beyond the totals. */
#include "cpu_levels.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/model/demand.h"
#include "timem/sources/proctree.h"
#include "timem/sources/source.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

/* CPU use is judged over stretches that are long beside the kernel's 10 ms steps. */
#define STRETCH_NS (350 * NS_PER_MS)
#define CPU_SETS 8
#define MAPPED_FILES_FROM (UINT64_C(64) << 20)

struct cpu_reading {
    uint64_t t_ns;
    uint64_t cpu_ns;
    uint64_t wait_ns;
};

/* Sums over the stretches with more busy threads than CPUs; the counts are weighted by time. */
struct crowding {
    uint64_t wall_ns;
    double threads;
    double cpus;
};

struct levels {
    struct cpu_levels used;
    struct cpu_levels wanted;
};

struct tracker {
    const struct proctree *tree;
    struct process_view largest;
    struct cpu_reading stretch_start;
    struct crowding crowding;
    uint64_t stretch_threads; /* the most in a sample */

    /* Only advice needs these, so `levels` is NULL if none can be asked for. */
    struct levels *levels;
    uint64_t mapped_file_bytes;
    uint64_t next_look_rss;
};

static int open_source(struct source_context *context, void **state)
{
    struct tracker *tracker = calloc(1, sizeof *tracker);
    if (tracker) {
        tracker->tree = context->tree;
        tracker->mapped_file_bytes = VALUE_UNKNOWN;
        tracker->next_look_rss = MAPPED_FILES_FROM;
        if (context->config->output || context->config->advice) {
            tracker->levels = malloc(sizeof *tracker->levels);
        }
        if (tracker->levels) {
            tracker->levels->used.count = tracker->levels->wanted.count = 0;
        }
    }
    *state = tracker;
    return 0;
}

static void track_largest(struct tracker *tracker)
{
    size_t count = proctree_count(tracker->tree);
    for (size_t i = 0; i < count; i++) {
        const struct process_view *process = proctree_process(tracker->tree, i);
        if (process->reread && process->peak_rss_bytes != VALUE_UNKNOWN &&
            process->peak_rss_bytes > tracker->largest.peak_rss_bytes) {
            tracker->largest = *process;
        }
    }
}

/* Page cache is part of RSS where a file is mapped. It is looked up only when the largest process
 * has grown by a sixteenth, so at most a few hundred times in a run. */
static void track_mapped_files(struct tracker *tracker)
{
    uint64_t rss = tracker->largest.rss_bytes;
    if (rss < tracker->next_look_rss) {
        return;
    }
    tracker->next_look_rss = rss + rss / 16;
    char path[32];
    char status[4096];
    uint64_t kib;
    snprintf(path, sizeof path, "/proc/%d/status", tracker->largest.pid);
    if (fd_read_file(path, status, sizeof status) > 0 && fd_find_value(status, "RssFile:", &kib)) {
        tracker->mapped_file_bytes = kib * 1024;
    }
}

/* The CPUs that the runnable threads may use between them. They can differ from timem's own:
 * taskset, numactl and OpenMP all bind after the start. */
static int cpus_of_runnable_threads(const struct proctree *tree)
{
    cpu_set_t all[CPU_SETS] = {0};
    for (size_t i = 0; i < proctree_count(tree); i++) {
        const struct process_view *process = proctree_process(tree, i);
        for (size_t k = 0; process->reread && k < process->thread_count; k++) {
            const struct thread_view *thread = proctree_thread(process, k);
            cpu_set_t own[CPU_SETS];
            if (thread->state == 'R' && sched_getaffinity(thread->tid, sizeof own, own) == 0) {
                CPU_OR_S(sizeof all, all, all, own);
            }
        }
    }
    return CPU_COUNT_S(sizeof all, all);
}

/* Time spent running or waiting to run, over the time that passed, is the mean number of busy
 * threads. One thread adds at most 1, however much other jobs make it wait. */
static void track_crowding(struct tracker *tracker, const struct cpu_reading *stretch)
{
    if (stretch->wait_ns < stretch->t_ns / 2) {
        return;
    }
    double wall = (double)stretch->t_ns;
    double threads = (double)(stretch->cpu_ns + stretch->wait_ns) / wall;
    int cpus = cpus_of_runnable_threads(tracker->tree);
    if (cpus > 0 && threads >= cpus + 0.75) {
        tracker->crowding.wall_ns += stretch->t_ns;
        tracker->crowding.threads += threads * wall;
        tracker->crowding.cpus += cpus * wall;
    }
}

static void track_cpu(struct tracker *tracker, const struct sample *sample)
{
    const struct cpu_reading *start = &tracker->stretch_start;
    struct cpu_reading now = {sample->values[METRIC_T_NS], sample_cpu_ns(sample),
                              sample->values[METRIC_RUNQUEUE_WAIT_NS]};
    bool at_exit = sample->trigger == TRIGGER_EXIT;
    uint64_t threads = sample->values[METRIC_THREADS];
    tracker->stretch_threads = u64_max(tracker->stretch_threads, threads);
    if (now.cpu_ns == VALUE_UNKNOWN || (!at_exit && now.t_ns < start->t_ns + STRETCH_NS)) {
        return;
    }
    now.cpu_ns = u64_max(now.cpu_ns, start->cpu_ns);
    now.wait_ns = u64_max(now.wait_ns == VALUE_UNKNOWN ? 0 : now.wait_ns, start->wait_ns);
    struct cpu_reading stretch = {u64_excess(now.t_ns, start->t_ns), now.cpu_ns - start->cpu_ns,
                                  now.wait_ns - start->wait_ns};
    if (tracker->levels) {
        uint64_t wanted =
            u64_min(threads_wanting_cpu(stretch.t_ns, stretch.cpu_ns, stretch.wait_ns),
                    tracker->stretch_threads);
        cpu_levels_add(&tracker->levels->used, stretch.t_ns, stretch.cpu_ns);
        cpu_levels_add(&tracker->levels->wanted, stretch.t_ns,
                       u64_max(stretch.cpu_ns, wanted * stretch.t_ns));
    }
    if (!at_exit) {
        track_crowding(tracker, &stretch);
    }
    tracker->stretch_start = now;
    tracker->stretch_threads = threads;
}

static void take_sample(void *state, struct sample *sample)
{
    struct tracker *tracker = state;
    track_largest(tracker);
    track_cpu(tracker, sample);
    if (tracker->levels) {
        track_mapped_files(tracker);
    }
}

static void summarize(void *state, cJSON *summary)
{
    const struct tracker *tracker = state;
    cJSON *usage = json_object_at(summary, "usage");
    if (tracker->largest.peak_rss_bytes > 0) {
        cJSON *largest = json_object_at(usage, "largest_process");
        json_set(largest, "name", json_text(tracker->largest.name));
        json_set(largest, "pid", json_i64(tracker->largest.pid));
        json_set(largest, "peak_rss_bytes", json_u64(tracker->largest.peak_rss_bytes));
    }
    if (tracker->levels) {
        json_set(usage, "mapped_file_bytes", json_u64(tracker->mapped_file_bytes));
        json_set(usage, "busy_cpus", json_u64(cpu_levels_needed(&tracker->levels->used)));
        json_set(usage, "wanted_cpus", json_u64(cpu_levels_needed(&tracker->levels->wanted)));
    }
    const struct crowding *crowding = &tracker->crowding;
    if (crowding->wall_ns > 0) {
        double wall = (double)crowding->wall_ns;
        cJSON *part = json_object_at(usage, "oversubscribed");
        json_set(part, "t_ns", json_u64(crowding->wall_ns));
        json_set(part, "busy_threads", json_u64((uint64_t)((crowding->threads + wall / 2) / wall)));
        json_set(part, "allowed_cpus", json_u64((uint64_t)((crowding->cpus + wall / 2) / wall)));
    }
}

static void close_source(void *state)
{
    struct tracker *tracker = state;
    free(tracker->levels);
    free(tracker);
}

const struct source usage_source = {
    .open = open_source, .sample = take_sample, .summarize = summarize, .close = close_source};
