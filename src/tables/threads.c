/* Threads: CPU time, CPU wait and placement by thread, from `thread` events. */
#include "timem/tables/threads.h"

#include "table_type.h"

#include <inttypes.h>
#include <stdio.h>

#define STORED_MAX ((size_t)2 * THREADS_LISTED_MAX)

/* A thread that ran or waited for less than this part of what the first one did is idle. */
#define IDLE_DIVISOR 100

/* Below this share of the job's CPU time, say what is missing. */
#define COVERAGE_LOW 0.9

/* Never 0, so that a thread that only waited is stored too. */
static uint64_t size_of(const void *row)
{
    return ((const struct thread_total *)row)->cpu_ns + 1;
}

static bool is_open(const void *row)
{
    return ((const struct thread_total *)row)->is_open;
}

static void show_thread(struct cell *cell)
{
    const struct thread_total *thread = cell->row;
    if (thread->rank != VALUE_UNKNOWN) {
        text_printf(&cell->text, "rank %" PRIu64 ": ", thread->rank);
    }
    text_printf(&cell->text, "%s (%" PRIu64 ")", thread->name, thread->tid);
}

static const struct row_field thread_fields[] = {
    {FIELD(thread_total, rank, RANK), .absence = OMIT_IF_UNKNOWN},
    {FIELD(thread_total, pid, FIRST), .absence = NULL_IF_ZERO},
    {FIELD(thread_total, tid, KEY), .absence = NULL_IF_ZERO},
    {FIELD(thread_total, name, FIRST), .absence = NULL_IF_ZERO,
     SHOWN_BY(1, "thread", LEFT, show_thread)},
    {FIELD(thread_total, threads, SUM)},
    {FIELD(thread_total, from_ns, KEY)},
    {FIELD(thread_total, cpu_ns, SUM), SHOWN(2, "CPU time", NS)},
    {FIELD(thread_total, wait_ns, SUM), SHOWN(3, "CPU wait", NS)},
    {FIELD(thread_total, allowed_cpus, FIRST), SHOWN_BY(4, "allowed CPUs", NAME, NULL)},
    {FIELD(thread_total, last_cpu, FIRST), .absence = NULL_IF_UNKNOWN, SHOWN(5, "last CPU", COUNT)},
    {FIELD(thread_total, ended, FIRST)},
};
const struct row_type thread_total_type = {ROW_TYPE(thread_total, thread_fields),
                                           .sizes = {size_of},
                                           .held_max = 4 * STORED_MAX,
                                           .stored_max = STORED_MAX,
                                           .shown_max = 16,
                                           .is_open = is_open};

static const struct row_field fields[] = {
    {FIELD_AT(thread_totals, "threads.listed", listed, SUM), .rows = &thread_total_type,
     .others_key = "threads.others"},
};
const struct row_type thread_totals_type = {ROW_TYPE(thread_totals, fields)};

static void replace(struct thread_total *row, const struct thread_total *report, uint64_t origin_ns)
{
    struct thread_total before = *row;
    bool is_older = !before.is_open && report->from_ns < origin_ns;
    *row = *report;
    row->is_open = !report->ended;
    row->cpu_before_ns = is_older ? report->cpu_ns : before.cpu_before_ns;
    row->wait_before_ns = is_older ? report->wait_ns : before.wait_before_ns;
    row->cpu_ns = u64_excess(row->cpu_ns, row->cpu_before_ns);
    row->wait_ns = u64_excess(row->wait_ns, row->wait_before_ns);
}

bool thread_totals_update(struct thread_totals *totals, const struct thread_total *total,
                          uint64_t origin_ns)
{
    struct thread_total *row = total->tid ? row_list_get(&totals->listed, &thread_total_type, total)
                                          : row_list_others(&totals->listed, &thread_total_type);
    if (row && total->tid) {
        replace(row, total, origin_ns);
    } else if (row) {
        row->threads -= totals->unlisted.threads;
        row->cpu_ns -= totals->unlisted.cpu_ns;
        row->wait_ns -= totals->unlisted.wait_ns;
        replace(&totals->unlisted, total, origin_ns);
        row_add(&thread_total_type, row, &totals->unlisted);
    }
    return row != NULL;
}

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    (void)type;
    struct thread_total total;
    row_read(&thread_total_type, &total, event);
    return thread_totals_update(state, &total, run->origin_ns);
}

/* A full list may have given some threads to the others, whose next report would forget them. */
static bool resume(void *state, const cJSON *summary)
{
    (void)summary;
    struct thread_totals *totals = state;
    for (size_t i = 0; i < totals->listed.count; i++) {
        struct thread_total *row = totals->listed.entries[i].row;
        row->is_open = !row->ended;
    }
    if (totals->listed.others) {
        totals->unlisted = *(struct thread_total *)totals->listed.others;
    }
    return totals->listed.count < STORED_MAX;
}

static void add_sum(const struct row_view *view, const struct thread_total *sum, const char *kind)
{
    char label[2 * NUMBER_SIZE];
    snprintf(label, sizeof label, "(%" PRIu64 " %s)", sum->threads, kind);
    if (sum->threads > 0) {
        row_view_add(view, sum, label);
    }
}

/* Gives the CPU time of all threads. */
static uint64_t add_rows(const struct row_view *view, const struct thread_total *unlisted)
{
    struct thread_total all = *unlisted;
    struct thread_total more = {0};
    struct thread_total idle = {0};
    uint64_t idle_below_ns = 0;
    size_t shown = 0;
    for (size_t i = 0; i < view->list->count; i++) {
        const struct thread_total *thread = view->list->entries[i].row;
        uint64_t wanted_ns = thread->cpu_ns + thread->wait_ns;
        idle_below_ns = i == 0 ? wanted_ns / IDLE_DIVISOR : idle_below_ns;
        bool is_main = wanted_ns >= idle_below_ns && shown < view->type->shown_max;
        shown += is_main;
        view->table->row_kind = is_main ? ROW_MAIN : ROW_MINOR;
        row_view_add(view, thread, NULL);
        row_add(view->type, &all, thread);
        if (!is_main) {
            row_add(view->type, wanted_ns < idle_below_ns ? &idle : &more, thread);
        }
    }
    /* Threads go unlisted for being idle, or short-lived, or too many. */
    uint64_t mean_ns = (unlisted->cpu_ns + unlisted->wait_ns) / u64_max(unlisted->threads, 1);
    const char *busy = shown > 0 ? "more" : "in all";
    view->table->row_kind = ROW_MINOR;
    add_sum(view, unlisted, mean_ns < idle_below_ns ? "idle or brief" : busy);
    row_add(view->type, mean_ns < idle_below_ns ? &idle : &more, unlisted);
    view->table->row_kind = ROW_REST;
    add_sum(view, &more, busy);
    add_sum(view, &idle, "idle or brief");
    return all.cpu_ns;
}

static void tabulate(struct table *table, void *state, const cJSON *summary)
{
    const struct row_list *listed = &((struct thread_totals *)state)->listed;
    const struct thread_total *unlisted =
        listed->others ? listed->others : &(struct thread_total){0};
    if (listed->count == 0 && unlisted->cpu_ns == 0) {
        table_title(table, "Threads: none was seen to run; for a short job, raise -f");
        return;
    }
    struct row_view view = {table, &thread_total_type, listed, NULL};
    table_title(table, "Threads, as last sampled");
    row_view_add_columns(&view);
    double seen_ns = (double)add_rows(&view, unlisted);
    const cJSON *totals = json_get(summary, "totals");
    double job_ns = (double)amount_get(totals, "user_ns") + (double)amount_get(totals, "system_ns");
    if (seen_ns < COVERAGE_LOW * job_ns) {
        table_note(
            table,
            "This covers %.0f%% of the job's CPU time: a thread counts up to its last sample",
            100 * seen_ns / job_ns);
    }
}

const struct table_type threads_table = {
    .key = "threads",
    .label = "Threads",
    .state = &thread_totals_type,
    .option = "threads",
    .events = {"thread"},
    .fold = fold,
    .resume = resume,
    .tabulate = tabulate,
};
