/* What advice and diagnosis need to know beyond the totals. */
#include "bursts.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/model/interim.h"
#include "timem/sources/proctree.h"
#include "timem/sources/source.h"
#include "timem/sources/thread_list.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

/* CPU use is judged over stretches that are long beside the kernel's 10 ms steps. */
#define STRETCH_NS (350 * NS_PER_MS)
#define CPU_SETS 8
#define MAPPED_FILES_FROM (UINT64_C(64) << 20)

struct cpu_times {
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

struct tracker {
    const struct source_context *context;
    struct interim sent[4];
    struct process_view largest;
    struct cpu_times stretch_start;
    struct crowding crowding;
    bool for_advice; /* only advice needs the mapped files */
    uint64_t mapped_file_bytes;
    uint64_t next_look_rss;
    struct bursts bursts;
};

static int open_source(struct source_context *context, void **state)
{
    struct tracker *tracker = calloc(1, sizeof *tracker);
    if (tracker) {
        tracker->context = context;
        tracker->mapped_file_bytes = VALUE_UNKNOWN;
        tracker->next_look_rss = MAPPED_FILES_FROM;
        cpu_set_t allowed;
        tracker->bursts.cpus = thread_list_find_cpus(context->config->pid, sizeof allowed, &allowed)
                                   ? (size_t)CPU_COUNT(&allowed)
                                   : BURST_WIDTH_MAX;
        tracker->for_advice = context->config->output || context->config->advice;
    }
    *state = tracker;
    return 0;
}

static void track_largest(struct tracker *tracker)
{
    size_t count = proctree_count(tracker->context->tree);
    for (size_t i = 0; i < count; i++) {
        const struct process_view *process = proctree_process(tracker->context->tree, i);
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
    char status[4096];
    uint64_t kib;
    if (fd_read_file(procfs_path(tracker->largest.pid, "status").text, status, sizeof status) > 0 &&
        fd_find_value(status, "RssFile:", &kib)) {
        tracker->mapped_file_bytes = kib * 1024;
    }
}

/* The CPUs that the runnable threads may use between them. They can differ from timem's own:
 * taskset, numactl and OpenMP all bind after the start. */
static int cpus_of_runnable_threads(const struct proctree *tree)
{
    cpu_set_t all[CPU_SETS] = {0};
    const struct thread_view *thread = proctree_thread_states(tree)->first_runnable;
    for (; thread; thread = thread->next_runnable) {
        cpu_set_t own[CPU_SETS];
        if (sched_getaffinity(thread->tid, sizeof own, own) == 0) {
            CPU_OR_S(sizeof all, all, all, own);
        }
    }
    return CPU_COUNT_S(sizeof all, all);
}

/* Time spent running or waiting to run, over the time that passed, is the mean number of busy
 * threads. One thread adds at most 1, however much other jobs make it wait. */
static void track_crowding(struct tracker *tracker, const struct cpu_times *stretch)
{
    if (stretch->wait_ns < stretch->t_ns / 2) {
        return;
    }
    double wall = (double)stretch->t_ns;
    double threads = (double)(stretch->cpu_ns + stretch->wait_ns) / wall;
    int cpus = cpus_of_runnable_threads(tracker->context->tree);
    if (cpus > 0 && threads >= cpus + 0.75) {
        tracker->crowding.wall_ns += stretch->t_ns;
        tracker->crowding.threads += threads * wall;
        tracker->crowding.cpus += cpus * wall;
    }
}

static void track_cpu(struct tracker *tracker, const struct sample *sample)
{
    const struct cpu_times *start = &tracker->stretch_start;
    struct cpu_times now = {sample->values[METRIC_T_NS], sample_cpu_ns(sample),
                            sample->values[METRIC_RUNQUEUE_WAIT_NS]};
    bool at_exit = sample->trigger == TRIGGER_EXIT;
    if (now.cpu_ns == VALUE_UNKNOWN || at_exit || now.t_ns < start->t_ns + STRETCH_NS) {
        return;
    }
    now.cpu_ns = u64_max(now.cpu_ns, start->cpu_ns);
    now.wait_ns = u64_max(now.wait_ns == VALUE_UNKNOWN ? 0 : now.wait_ns, start->wait_ns);
    struct cpu_times stretch = {u64_excess(now.t_ns, start->t_ns), now.cpu_ns - start->cpu_ns,
                                now.wait_ns - start->wait_ns};
    track_crowding(tracker, &stretch);
    tracker->stretch_start = now;
}

static void put_parts(struct tracker *tracker, const struct part_outlet *outlet)
{
    const struct process_view *largest = &tracker->largest;
    const struct crowding *crowding = &tracker->crowding;
    if (largest->peak_rss_bytes > 0) {
        static const char *const keys[] = {"pid", "peak_rss_bytes"};
        const uint64_t values[] = {(uint64_t)largest->pid, largest->peak_rss_bytes};
        summary_part_put(&(struct summary_part){"usage.largest_process", largest->name, keys,
                                                values, ARRAY_LENGTH(keys), INTERIM_NOISE_BYTES},
                         outlet, &tracker->sent[0]);
    }
    if (tracker->for_advice && (outlet->summary || tracker->mapped_file_bytes != VALUE_UNKNOWN)) {
        static const char *const key = "mapped_file_bytes";
        summary_part_put(&(struct summary_part){"usage", NULL, &key, &tracker->mapped_file_bytes, 1,
                                                INTERIM_NOISE_BYTES},
                         outlet, &tracker->sent[1]);
    }
    if (crowding->wall_ns > 0) {
        static const char *const keys[] = {"t_ns", "busy_threads", "allowed_cpus"};
        double wall = (double)crowding->wall_ns;
        const uint64_t values[] = {crowding->wall_ns,
                                   (uint64_t)((crowding->threads + wall / 2) / wall),
                                   (uint64_t)((crowding->cpus + wall / 2) / wall)};
        summary_part_put(&(struct summary_part){"usage.oversubscribed", NULL, keys, values,
                                                ARRAY_LENGTH(keys), NS_PER_S},
                         outlet, &tracker->sent[2]);
    }
    uint64_t burst_cpus = bursts_needed_cpus(&tracker->bursts);
    if (burst_cpus > 1 || (tracker->sent[3].t_ns > 0 && !outlet->summary)) {
        static const char *const key = "burst_cpus";
        summary_part_put(&(struct summary_part){"usage", NULL, &key, &burst_cpus, 1, 0}, outlet,
                         &tracker->sent[3]);
    }
}

static void take_sample(void *state, struct sample *sample)
{
    struct tracker *tracker = state;
    track_largest(tracker);
    track_cpu(tracker, sample);
    bursts_add(&tracker->bursts, sample, proctree_thread_states(tracker->context->tree)->runnable);
    if (tracker->for_advice) {
        track_mapped_files(tracker);
    }
    put_parts(tracker, &(struct part_outlet){tracker->context->events, sample, NULL});
}

static void summarize(void *state, cJSON *summary)
{
    json_object_at(summary, "usage");
    put_parts(state, &(struct part_outlet){.summary = summary});
}

const struct source usage_source = {
    .open = open_source, .sample = take_sample, .summarize = summarize, .close = free};
