#include "tree.h"

#include "timem/base/number.h"

#include <stdio.h>
#include <string.h>

struct counter {
    enum metric_id metric;
    size_t offset; /* in struct usage */
};

#define COUNTER(metric, member)                                                                    \
    {                                                                                              \
        METRIC_##metric, offsetof(struct usage, member)                                            \
    }
static const struct counter counters[] = {
    COUNTER(USER_NS, user_ns),
    COUNTER(SYSTEM_NS, system_ns),
    COUNTER(MAJOR_FAULTS, major_faults),
    COUNTER(MINOR_FAULTS, minor_faults),
    COUNTER(VOLUNTARY_SWITCHES, voluntary_switches),
    COUNTER(INVOLUNTARY_SWITCHES, involuntary_switches),
    COUNTER(RUNQUEUE_WAIT_NS, runqueue_wait_ns),
    COUNTER(READ_CHARS, read_chars),
    COUNTER(WRITTEN_CHARS, written_chars),
    COUNTER(READ_BYTES, read_bytes),
    COUNTER(WRITTEN_BYTES, written_bytes),
};

static const enum metric_id gauges[] = {METRIC_RSS_BYTES, METRIC_VM_BYTES, METRIC_PROCESSES,
                                        METRIC_THREADS};

static bool is_io(enum metric_id metric)
{
    return metric >= METRIC_READ_CHARS && metric <= METRIC_WRITTEN_BYTES;
}

static uint64_t *member_of(const struct usage *usage, const struct counter *counter)
{
    return (uint64_t *)((const char *)usage + counter->offset);
}

void usage_add(struct usage *sum, const struct usage *part)
{
#pragma GCC unroll 16
    for (size_t i = 0; i < ARRAY_LENGTH(counters); i++) {
        *member_of(sum, &counters[i]) += *member_of(part, &counters[i]);
    }
}

/* A sum reads low while a child is being reaped. User and system time are held as a pair, so that
 * an error in their division can never raise their sum. */
static void hold_from_falling(struct usage *reported, struct usage sum)
{
    uint64_t cpu = u64_max(sum.user_ns + sum.system_ns, reported->user_ns + reported->system_ns);
    sum.system_ns = u64_min(u64_max(sum.system_ns, reported->system_ns), cpu - reported->user_ns);
    sum.user_ns = cpu - sum.system_ns;
    for (size_t i = 0; i < ARRAY_LENGTH(counters); i++) {
        uint64_t *value = member_of(reported, &counters[i]);
        *value = u64_max(*value, *member_of(&sum, &counters[i]));
    }
}

static void name_first(char *name, size_t size, const struct process *process)
{
    if (!*name) {
        snprintf(name, size, "%s (%d)", *process->view.name ? process->view.name : "process",
                 (int)process->view.pid);
    }
}

struct sums {
    struct usage usage;
    uint64_t rss_bytes;
    uint64_t vm_bytes;
    uint64_t processes;
    uint64_t threads;
    bool any_hidden;
    bool any_io_denied;
};

static void add_process(struct proctree *tree, const struct process *process, struct sums *sums)
{
    const struct process_view *view = &process->view;
    if (process->presence == HIDDEN) {
        sums->any_hidden = true;
        sums->processes++;
        name_first(tree->hidden, sizeof tree->hidden, process);
    }
    if (process->presence != PRESENT) {
        return;
    }
    usage_add(&sums->usage, &view->own);
    usage_add(&sums->usage, &view->children);
    sums->rss_bytes += process->shares_memory ? 0 : view->rss_bytes;
    sums->vm_bytes += process->shares_memory ? 0 : view->vm_bytes;
    sums->processes += view->alive;
    sums->threads += process->live_threads;
    if (view->reread) {
        tree->peak_rss_bytes = u64_max(tree->peak_rss_bytes, view->peak_rss_bytes);
        tree->has_schedstat |= process_has_schedstat(process);
        tree->saw_unreaped |= process->ignores_sigchld;
    }
    if (process->io_denied) {
        sums->any_io_denied = true;
        name_first(tree->denied_io, sizeof tree->denied_io, process);
    }
}

void proctree_sample(struct proctree *tree, struct sample *sample)
{
    bool at_exit = sample->trigger == TRIGGER_EXIT;
    struct sums sums = {.any_hidden = !tree->has_proc};
    if (tree->has_proc) {
        tree_walk(tree, at_exit);
        for (size_t i = 0; i < tree->count; i++) {
            add_process(tree, tree->processes[i], &sums);
        }
    }
    usage_add(&sums.usage, &tree->ended);
    hold_from_falling(&tree->reported, sums.usage);
    tree->left_running = sums.processes;

    /* What still runs at exit makes the totals lower bounds anyway, so they need not be null. */
    uint64_t *values = sample->values;
    for (size_t i = 0; (at_exit || !sums.any_hidden) && i < ARRAY_LENGTH(counters); i++) {
        enum metric_id metric = counters[i].metric;
        bool unknown = is_io(metric) ? !tree->pass.has_io || (sums.any_io_denied && !at_exit)
                                     : metric == METRIC_RUNQUEUE_WAIT_NS && !tree->has_schedstat;
        values[metric] = unknown ? VALUE_UNKNOWN : *member_of(&tree->reported, &counters[i]);
    }
    if (at_exit || !sums.any_hidden) {
        values[METRIC_PEAK_RSS_BYTES] = tree->peak_rss_bytes;
    }
    if (!sums.any_hidden) {
        values[METRIC_RSS_BYTES] = sums.rss_bytes;
        values[METRIC_VM_BYTES] = sums.vm_bytes;
        values[METRIC_PROCESSES] = sums.processes;
        values[METRIC_THREADS] = sums.threads;
    }
}

typedef void set_reason(cJSON *summary, const char *name, const char *reason);

static void explain_counters(cJSON *summary, set_reason *set, bool only_io, const char *reason)
{
    for (size_t i = 0; i < ARRAY_LENGTH(counters); i++) {
        if (!only_io || is_io(counters[i].metric)) {
            set(summary, metrics[counters[i].metric].name, reason);
        }
    }
    if (!only_io) {
        set(summary, metrics[METRIC_PEAK_RSS_BYTES].name, reason);
    }
}

/* A gauge's total is the highest sampled, so 0 means that no sample saw the job. */
static void explain_gauges(cJSON *summary, const char *reason, bool only_if_unseen)
{
    cJSON *totals = json_get(summary, "totals");
    for (size_t i = 0; i < ARRAY_LENGTH(gauges); i++) {
        const char *name = metrics[gauges[i]].name;
        uint64_t total = json_get_u64(totals, name);
        bool unseen = total == 0 || total == VALUE_UNKNOWN;
        if (unseen) {
            json_set(totals, name, cJSON_CreateNull());
        }
        if (unseen || !only_if_unseen) {
            summary_set_unavailable(summary, name, reason);
        }
    }
}

static void explain_nulls(const struct proctree *tree, cJSON *summary)
{
    char reason[160];
    if (!tree->has_proc || *tree->hidden) {
        snprintf(reason, sizeof reason, "null while %s ran, which /proc hides from this user",
                 tree->hidden);
        const char *why = tree->has_proc ? reason : "/proc is not mounted for this pid namespace";
        explain_counters(summary, summary_set_unavailable, false, why);
        explain_gauges(summary, why, false);
    }
    if (!tree->pass.has_io) {
        explain_counters(summary, summary_set_unavailable, true, "this kernel does not count I/O");
    }
    if (*tree->denied_io) {
        snprintf(reason, sizeof reason, "null while %s ran, which is setuid or not dumpable",
                 tree->denied_io);
        explain_counters(summary, summary_set_unavailable, true, reason);
    }
    if (!tree->has_schedstat) {
        summary_set_unavailable(summary, metrics[METRIC_RUNQUEUE_WAIT_NS].name,
                                "the kernel gave no scheduler statistics");
    }
    explain_gauges(summary, REASON_NOT_SAMPLED, true);
}

void proctree_summarize(const struct proctree *tree, cJSON *summary)
{
    explain_nulls(tree, summary);
    json_set(json_get(summary, "quality"), "left_running",
             json_u64(tree->has_proc ? tree->left_running : VALUE_UNKNOWN));
    if (tree->left_running > 0) {
        char reason[128];
        snprintf(reason, sizeof reason, "%zu process%s left running (--wait-all waits)",
                 tree->left_running, tree->left_running == 1 ? " was" : "es were");
        explain_counters(summary, summary_set_lower_bound, false, reason);
    }
    if (tree->saw_unreaped) {
        explain_counters(summary, summary_set_lower_bound, false,
                         "a process ignores SIGCHLD, so its children count only as last sampled");
    }
    if (tree->out_of_memory) {
        explain_counters(summary, summary_set_lower_bound, false, "timem ran out of memory");
    }
    if (tree->lost_io && tree->pass.has_io) {
        explain_counters(summary, summary_set_lower_bound, true,
                         "the last I/O of a process could not be read");
    }
}
