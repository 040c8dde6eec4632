/* --threads: CPU time, CPU wait and placement by thread. */
#include "timem/tables/threads.h"
#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"
#include "timem/sources/pid_table.h"
#include "timem/sources/proctree.h"
#include "timem/sources/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Reports come each second, and later after each eighth of the run so far. */
#define REPORT_MIN_NS NS_PER_S
#define REPORT_MAX_NS (60 * NS_PER_S)

/* A thread is listed once it has run or waited this long, and for 1/LISTED_FROM_DIVISOR of the run
 * so far. */
#define LISTED_FROM_NS (20 * NS_PER_MS)
#define LISTED_FROM_DIVISOR 100

#define EVENT_BUFFER_BYTES ((size_t)64 << 10)
#define EVENT_BUFFERS 32

struct tracked_thread {
    struct pid_entry entry;
    struct thread_total total;
    uint64_t placed_ns;
    bool is_listed;
    bool has_changed;
};

struct tracker {
    const struct proctree *tree;
    struct channel *events;
    struct pid_table by_tid;
    size_t listed_count;
    uint64_t now_ns;
    uint64_t reported_ns;
    struct thread_total ended_unlisted;
    struct thread_total unlisted; /* as last reported */
    struct thread_totals totals;
};

static void report(struct tracker *tracker, const struct thread_total *total)
{
    row_send(&thread_total_type, total, tracker->events, &thread_event, tracker->now_ns);
    thread_totals_update(&tracker->totals, total, 0);
}

static void end_thread(void *context, void *entry)
{
    struct tracker *tracker = context;
    struct tracked_thread *thread = entry;
    if (thread->is_listed) {
        thread->total.ended = true;
        report(tracker, &thread->total);
        tracker->listed_count--;
    } else {
        row_add(&thread_total_type, &tracker->ended_unlisted, &thread->total);
    }
}

static void read_place(struct thread_total *total)
{
    char text[1024];
    struct procfs_stat stat;
    cpu_set_t allowed;
    if (fd_read_file(procfs_path((pid_t)total->pid, "task/%d/stat", (pid_t)total->tid).text, text,
                     sizeof text) > 0 &&
        procfs_parse_stat(text, &stat)) {
        memcpy(total->name, stat.name, sizeof stat.name);
        total->last_cpu = procfs_parse_last_cpu(text);
    }
    if (sched_getaffinity((pid_t)total->tid, sizeof allowed, &allowed) == 0) {
        total->allowed_cpus = allowed;
    }
}

static void follow(struct tracker *tracker, const struct process_view *process,
                   const struct thread_view *view)
{
    struct tracked_thread *thread = pid_table_mark(&tracker->by_tid, view->tid, sizeof *thread);
    if (!thread) {
        return;
    }
    struct thread_total *total = &thread->total;
    if (total->pid != (uint64_t)process->pid) {
        if (total->pid != 0) {
            end_thread(tracker, thread);
        }
        *thread = (struct tracked_thread){.entry = thread->entry,
                                          .total = {.rank = VALUE_UNKNOWN,
                                                    .pid = (uint64_t)process->pid,
                                                    .tid = (uint64_t)view->tid,
                                                    .threads = 1,
                                                    .from_ns = tracker->now_ns,
                                                    .last_cpu = VALUE_UNKNOWN}};
    }
    if (view->cpu_ns == VALUE_UNKNOWN || view->cpu_ns == total->cpu_ns) {
        return;
    }
    total->cpu_ns = view->cpu_ns;
    total->wait_ns = view->runqueue_wait_ns;
    thread->has_changed = true;
    bool joins = !thread->is_listed && tracker->listed_count < THREADS_LISTED_MAX &&
                 total->cpu_ns + total->wait_ns >=
                     u64_max(LISTED_FROM_NS, tracker->now_ns / LISTED_FROM_DIVISOR);
    if (joins) {
        thread->is_listed = true;
        tracker->listed_count++;
        memcpy(total->name, process->name, sizeof process->name);
    }
    if (joins || (thread->is_listed && tracker->now_ns >= thread->placed_ns + REPORT_MIN_NS / 2)) {
        read_place(total);
        thread->placed_ns = tracker->now_ns;
    }
}

static void report_all(struct tracker *tracker)
{
    struct thread_total unlisted = tracker->ended_unlisted;
    for (size_t i = 0; i < tracker->by_tid.count; i++) {
        struct tracked_thread *thread = (struct tracked_thread *)tracker->by_tid.entries[i];
        if (!thread->is_listed) {
            row_add(&thread_total_type, &unlisted, &thread->total);
        } else if (thread->has_changed) {
            report(tracker, &thread->total);
            thread->has_changed = false;
        }
    }
    if (unlisted.threads != tracker->unlisted.threads ||
        unlisted.cpu_ns != tracker->unlisted.cpu_ns) {
        report(tracker, &unlisted);
        tracker->unlisted = unlisted;
    }
    tracker->reported_ns = tracker->now_ns;
}

static void take_sample(void *state, struct sample *sample)
{
    struct tracker *tracker = state;
    tracker->now_ns = sample->values[METRIC_T_NS];
    for (size_t i = 0; i < proctree_count(tracker->tree); i++) {
        const struct process_view *process = proctree_process(tracker->tree, i);
        for (size_t k = 0; k < process->thread_count; k++) {
            follow(tracker, process, proctree_thread(process, k));
        }
    }
    pid_table_sweep(&tracker->by_tid, end_thread, tracker);
    uint64_t pause_ns = u64_min(u64_max(tracker->reported_ns / 8, REPORT_MIN_NS), REPORT_MAX_NS);
    if (sample->trigger != TRIGGER_TICK || tracker->now_ns >= tracker->reported_ns + pause_ns) {
        report_all(tracker);
    }
}

static int open_source(struct source_context *context, void **state)
{
    const struct config *config = context->config;
    if (!config->threads) {
        return 0;
    }
    if (!config->use_sample) {
        return source_refuse(config, "--threads reads threads at each tick, but sampling is off");
    }
    struct tracker *tracker = calloc(1, sizeof *tracker);
    if (!tracker) {
        return source_refuse(config, "--threads: %s", strerror(ENOMEM));
    }
    tracker->tree = context->tree;
    tracker->ended_unlisted.last_cpu = VALUE_UNKNOWN;
    tracker->events = channel_open(context->channels, EVENT_BUFFER_BYTES, EVENT_BUFFERS);
    *state = tracker;
    return 0;
}

static void summarize(void *state, cJSON *summary)
{
    row_write(&thread_totals_type, &((struct tracker *)state)->totals, summary);
}

static void close_source(void *state)
{
    struct tracker *tracker = state;
    pid_table_free(&tracker->by_tid);
    row_free(&thread_totals_type, &tracker->totals);
    free(tracker);
}

static bool needs_hold(const struct config *config)
{
    return config->threads && !config->use_sample;
}

const struct source threads_source = {
    .needs_hold = needs_hold,
    .open = open_source,
    .sample = take_sample,
    .summarize = summarize,
    .close = close_source,
};
