#include "tree.h"

#include "timem/base/number.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* The passes that find the baseline. A child that is reaped during one pass is in the sum of the
 * one before, or of the one after. */
#define FIRST_PASSES 3

struct sums {
    struct usage usage;
    uint64_t peak_rss_bytes;
    uint64_t rss_bytes;
    uint64_t vm_bytes;
    uint64_t processes;
    uint64_t threads;
    bool any_hidden;
    bool any_io_denied;
};

/* What a metric is read from, beyond what /proc always has. */
enum origin {
    FROM_STAT,
    FROM_IO,
    FROM_SCHEDSTAT
};

#define ROW(metric, member, origin)                                                                \
    {                                                                                              \
        METRIC_##metric, FROM_##origin, offsetof(struct sums, member)                              \
    }

/* The tree's metrics. How each is summed and explained follows from its kind. */
static const struct row {
    enum metric_id metric;
    enum origin origin;
    size_t offset;
} rows[] = {
    ROW(USER_NS, usage.user_ns, STAT),
    ROW(SYSTEM_NS, usage.system_ns, STAT),
    ROW(MAJOR_FAULTS, usage.major_faults, STAT),
    ROW(MINOR_FAULTS, usage.minor_faults, STAT),
    ROW(VOLUNTARY_SWITCHES, usage.voluntary_switches, STAT),
    ROW(INVOLUNTARY_SWITCHES, usage.involuntary_switches, STAT),
    ROW(RUNQUEUE_WAIT_NS, usage.runqueue_wait_ns, SCHEDSTAT),
    ROW(READ_CHARS, usage.read_chars, IO),
    ROW(WRITTEN_CHARS, usage.written_chars, IO),
    ROW(READ_BYTES, usage.read_bytes, IO),
    ROW(WRITTEN_BYTES, usage.written_bytes, IO),
    ROW(PEAK_RSS_BYTES, peak_rss_bytes, STAT),
    ROW(RSS_BYTES, rss_bytes, STAT),
    ROW(VM_BYTES, vm_bytes, STAT),
    ROW(PROCESSES, processes, STAT),
    ROW(THREADS, threads, STAT),
};

static bool is_gauge(const struct row *row)
{
    return metrics[row->metric].kind == KIND_GAUGE;
}

void proctree_list_columns(struct layout *layout)
{
    layout->has[METRIC_T_NS] = true;
    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++) {
        layout->has[rows[i].metric] = true;
    }
}

struct proctree *proctree_create(struct layout *layout)
{
    proctree_list_columns(layout);
    return tree_create();
}

static uint64_t *member_at(const void *whole, size_t offset)
{
    return (uint64_t *)((const char *)whole + offset);
}

/* A sum reads low while a child is being reaped. User and system time are held as a pair, so that
 * an error in their division can never raise their sum. */
static void hold_from_falling(struct usage *reported, struct usage sum)
{
    uint64_t cpu = u64_max(sum.user_ns + sum.system_ns, reported->user_ns + reported->system_ns);
    sum.system_ns = u64_min(u64_max(sum.system_ns, reported->system_ns), cpu - reported->user_ns);
    sum.user_ns = cpu - sum.system_ns;
    struct usage rise = usage_excess(&sum, reported);
    usage_add(reported, &rise);
}

static void name_first(char *name, size_t size, const struct process *process)
{
    if (!*name) {
        snprintf(name, size, "%s (%d)", *process->view.name ? process->view.name : "process",
                 (int)process->view.pid);
    }
}

static void add_states(struct thread_states *all, const struct process *process)
{
    const struct thread_states *own = &process->states;
    if (process->view.alive) {
        all->runnable += own->runnable;
        all->uninterruptible += own->uninterruptible;
        all->stopped += own->stopped;
    }
    if (process->view.reread && own->runnable > 0) {
        process->last_runnable->next_runnable = all->first_runnable;
        all->first_runnable = own->first_runnable;
    }
}

const struct thread_states *proctree_thread_states(const struct proctree *tree)
{
    return &tree->states;
}

static void add_process(struct proctree *tree, const struct process *process, struct sums *sums)
{
    const struct process_view *view = &process->view;
    add_states(&tree->states, process);
    if (process->presence == HIDDEN) {
        sums->any_hidden = true;
        sums->processes++;
        if (!tree->pass.files.shortage) {
            name_first(tree->hidden, sizeof tree->hidden, process);
        }
    }
    if (process->presence != PRESENT) {
        return;
    }
    usage_add(&sums->usage, &view->own);
    usage_add(&sums->usage, &view->children);
    sums->rss_bytes += process->view.shares_memory ? 0 : view->rss_bytes;
    sums->vm_bytes += process->view.shares_memory ? 0 : view->vm_bytes;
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
    tree->states = (struct thread_states){0};
    if (tree->attached_ns) {
        baseline_restore(tree);
    }
    if (tree->has_proc) {
        tree_walk(tree, at_exit);
        for (size_t i = 0; i < tree->count; i++) {
            add_process(tree, tree->processes[i], &sums);
        }
    }
    if (tree->pass.files.shortage) {
        sums.any_hidden = true;
        tree->shortage = tree->shortage ? tree->shortage : tree->pass.files.shortage;
    }
    usage_add(&sums.usage, &tree->ended);
    usage_add(&sums.usage, &tree->stray_switches);
    hold_from_falling(&tree->reported, sums.usage);
    tree->left_running = sums.processes;
    sums.usage = tree->since_start = usage_excess(&tree->reported, &tree->baseline);
    if (tree->attached_ns) {
        baseline_hide(tree);
    }
    sums.peak_rss_bytes = tree->peak_rss_bytes;

    /* What still runs at exit makes the totals lower bounds anyway, so they need not be null. */
    const bool is_readable[] = {[FROM_STAT] = true,
                                [FROM_IO] = tree->pass.has_io && !tree->lacks_baseline_io &&
                                            (at_exit || !sums.any_io_denied),
                                [FROM_SCHEDSTAT] = tree->has_schedstat};
    for (const struct row *row = rows; row < rows + ARRAY_LENGTH(rows); row++) {
        if (is_readable[row->origin] && (!sums.any_hidden || (at_exit && !is_gauge(row)))) {
            sample->values[row->metric] = *member_at(&sums, row->offset);
        }
    }
}

void proctree_attach(struct proctree *tree, pid_t pid, struct sample *before)
{
    tree->is_attached = true;
    proctree_start(tree, pid);
    for (int i = 0; i < FIRST_PASSES; i++) {
        sample_clear(before);
        before->trigger = TRIGGER_EXIT;
        proctree_sample(tree, before);
    }
    const struct process_view *root = proctree_find(tree, pid);
    before->values[METRIC_T_NS] =
        root ? u64_excess(tree->pass.now_ns, root->start_ns) : VALUE_UNKNOWN;

    tree->attached_ns = tree->pass.now_ns;
    tree->baseline = tree->reported;
    tree->peak_rss_bytes = 0;
    tree->saw_lost = tree->may_have_orphans = false;
    for (size_t i = 0; i < tree->count; i++) {
        if (tree->processes[i]->presence == PRESENT) {
            baseline_set(tree, tree->processes[i]);
        }
    }
}

typedef void set_reason(cJSON *summary, const char *name, const char *reason);

static void explain_counters(cJSON *summary, set_reason *set, bool only_io, const char *reason)
{
    for (const struct row *row = rows; row < rows + ARRAY_LENGTH(rows); row++) {
        if (!is_gauge(row) && (!only_io || row->origin == FROM_IO)) {
            set(summary, metrics[row->metric].name, reason);
        }
    }
}

/* A gauge's total is its highest sample, so 0 means that no sample saw the job. Returns whether
 * that is so of any gauge. */
static bool explain_gauges(cJSON *summary, const char *reason, bool only_if_unseen)
{
    cJSON *totals = json_get(summary, "totals");
    bool any_unseen = false;
    for (const struct row *row = rows; row < rows + ARRAY_LENGTH(rows); row++) {
        if (!is_gauge(row)) {
            continue;
        }
        const char *name = metrics[row->metric].name;
        uint64_t total = json_get_u64(totals, name);
        bool unseen = total == 0 || total == VALUE_UNKNOWN;
        if (unseen) {
            json_set(totals, name, cJSON_CreateNull());
            any_unseen = true;
        }
        if (unseen || !only_if_unseen) {
            summary_set_unavailable(summary, name, reason);
        }
    }
    return any_unseen;
}

/* Writes why whole samples are null. Returns false if none is. */
static bool explain_blindness(const struct proctree *tree, char *reason, size_t size)
{
    if (!tree->has_proc) {
        snprintf(reason, size, "/proc is not mounted for this pid namespace");
    } else if (*tree->hidden) {
        snprintf(reason, size, "null while %s ran, which /proc hides from this user", tree->hidden);
    } else if (tree->shortage) {
        snprintf(reason, size, "null while timem could not read /proc: %s%s",
                 strerror(tree->shortage), tree->shortage == EMFILE ? "; raise `ulimit -n`" : "");
    }
    return !tree->has_proc || *tree->hidden || tree->shortage;
}

static void explain_nulls(const struct proctree *tree, cJSON *summary)
{
    char reason[160];
    bool was_blind = explain_blindness(tree, reason, sizeof reason);
    if (was_blind) {
        explain_counters(summary, summary_set_unavailable, false, reason);
        explain_gauges(summary, reason, false);
    }
    if (!tree->pass.has_io) {
        explain_counters(summary, summary_set_unavailable, true, "this kernel does not count I/O");
    }
    if (*tree->denied_io) {
        snprintf(reason, sizeof reason,
                 "null while %s ran, which is setuid, another user's or not dumpable",
                 tree->denied_io);
        explain_counters(summary, summary_set_unavailable, true, reason);
    }
    if (!tree->has_schedstat) {
        summary_set_unavailable(summary, metrics[METRIC_RUNQUEUE_WAIT_NS].name,
                                "the kernel gave no scheduler statistics");
    }
    bool unseen = explain_gauges(summary, "no sample was taken while the command ran", true);
    if (unseen && !was_blind) {
        json_set(json_get(summary, "quality"), "too_short_to_sample", cJSON_CreateTrue());
    }
}

static void explain_attachment(const struct proctree *tree, cJSON *summary)
{
    if (tree->may_have_orphans) {
        explain_counters(summary, summary_set_lower_bound, false,
                         "timem was attached, so it misses orphans that no sample saw, and the "
                         "last moments of a process whose parent it does not measure");
    }
    if (tree->baseline_peak_bytes > tree->peak_rss_bytes + tree->peak_rss_bytes / 50) {
        char reason[128];
        snprintf(reason, sizeof reason,
                 "from samples alone, as the kernel's record is %s from before timem attached",
                 human_bytes((double)tree->baseline_peak_bytes).text);
        summary_set_lower_bound(summary, metrics[METRIC_PEAK_RSS_BYTES].name, reason);
    }
}

void proctree_summarize(const struct proctree *tree, cJSON *summary)
{
    explain_nulls(tree, summary);
    json_set(json_get(summary, "quality"), "left_running",
             json_u64(tree->has_proc ? tree->left_running : VALUE_UNKNOWN));
    if (tree->is_attached) {
        explain_attachment(tree, summary);
    } else if (tree->left_running > 0) {
        char reason[128];
        snprintf(reason, sizeof reason, "%zu process%s left running (--wait-all waits)",
                 tree->left_running, tree->left_running == 1 ? " was" : "es were");
        explain_counters(summary, summary_set_lower_bound, false, reason);
    }
    if (tree->saw_unreaped) {
        explain_counters(summary, summary_set_lower_bound, false,
                         "a process ignores SIGCHLD, so its children count only as last sampled");
    }
    if (tree->saw_lost) {
        explain_counters(summary, summary_set_lower_bound, false,
                         "processes that nobody waited for (SIGCHLD was ignored, or a pid "
                         "namespace ended) count only as last sampled");
    }
    if (tree->may_have_lost) {
        explain_counters(summary, summary_set_lower_bound, false,
                         "a pid namespace ended, and Linux drops the usage of any process that "
                         "still ran in it");
    }
    if (tree->out_of_memory) {
        explain_counters(summary, summary_set_lower_bound, false, "timem ran out of memory");
    }
    if (tree->lost_io && tree->pass.has_io) {
        explain_counters(summary, summary_set_lower_bound, true,
                         "the last I/O of a process could not be read");
    }
}
