/* Threads: CPU time, CPU wait and placement by thread, from `thread` events. */
#include "section.h"

#include "timem/base/wording.h"
#include "timem/model/job.h"
#include "timem/model/thread_totals.h"

#include <inttypes.h>

#define ROWS_SHOWN 16
#define CPUS_WIDTH_MAX 20

/* A thread that ran or waited for less than this part of what the first one did is idle. */
#define IDLE_DIVISOR 100

/* Below this share of the job's CPU time, say what is missing. */
#define COVERAGE_LOW 0.9

static bool is_recorded(const cJSON *header)
{
    return cJSON_IsTrue(json_get(json_get(header, "config"), "threads"));
}

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    struct thread_totals *totals = state;
    struct thread_total total;
    if (event_type_find(type) != &thread_event) {
        return true;
    }
    totals->origin_ns = run->origin_ns;
    thread_total_decode(&total, event);
    return thread_totals_update(totals, &total);
}

static bool merge(void *state, const struct rank_part *rank)
{
    thread_totals_merge(state, json_get(rank->summary, "threads"), job_decode(rank->header).rank);
    return true;
}

static const char *summarize(void *state, const struct folding *run, cJSON *summary)
{
    (void)run;
    json_set(summary, "threads", thread_totals_create_json(state));
    return NULL;
}

static void release(void *state)
{
    thread_totals_free(state);
}

static void add_times(struct table *table, const struct thread_total *total)
{
    table_cell(table, "%s", human_duration((double)total->cpu_ns).text);
    table_cell(table, "%s", human_duration((double)total->wait_ns).text);
}

static void add_thread(struct table *table, const struct thread_total *total)
{
    struct text words = {0};
    if (total->rank != VALUE_UNKNOWN) {
        text_printf(&words, "rank %" PRIu64 ": ", total->rank);
    }
    table_cell(table, "%s%s (%" PRIu64 ")", text_string(&words), total->name, total->tid);
    add_times(table, total);
    text_truncate(&words, 0);
    wording_add_short(&words, cpu_list_of(&total->allowed_cpus).text, CPUS_WIDTH_MAX);
    table_cell(table, "%s", text_string(&words));
    if (total->last_cpu != VALUE_UNKNOWN) {
        table_cell(table, "%" PRIu64, total->last_cpu);
    } else {
        table_end_row(table);
    }
    text_free(&words);
}

static void add_folded(struct table *table, const struct thread_total *sum, const char *kind)
{
    if (sum->threads > 0) {
        table_cell(table, "(%" PRIu64 " %s)", sum->threads, kind);
        add_times(table, sum);
        table_end_row(table);
    }
}

/* Gives the CPU time of all threads. */
static uint64_t add_rows(struct table *table, const cJSON *part)
{
    struct thread_total total;
    struct thread_total more = {0};
    struct thread_total idle = {0};
    uint64_t idle_below_ns = 0;
    uint64_t shown_ns = 0;
    size_t shown = 0;
    const cJSON *row;
    const cJSON *rows = json_get(part, "listed");
    cJSON_ArrayForEach(row, rows)
    {
        thread_total_decode(&total, row);
        uint64_t wanted_ns = total.cpu_ns + total.wait_ns;
        idle_below_ns = shown == 0 ? wanted_ns / IDLE_DIVISOR : idle_below_ns;
        if (wanted_ns < idle_below_ns || shown == ROWS_SHOWN) {
            thread_total_add(wanted_ns < idle_below_ns ? &idle : &more, &total);
        } else {
            add_thread(table, &total);
            shown_ns = amount_sum(shown_ns, total.cpu_ns);
            shown++;
        }
    }
    /* Threads go unlisted for being idle, or short-lived, or too many. */
    thread_total_decode(&total, json_get(part, "others"));
    bool are_idle = (total.cpu_ns + total.wait_ns) / u64_max(total.threads, 1) < idle_below_ns;
    thread_total_add(are_idle ? &idle : &more, &total);
    add_folded(table, &more, shown > 0 ? "more" : "in all");
    add_folded(table, &idle, "idle or brief");
    return amount_sum(shown_ns, amount_sum(more.cpu_ns, idle.cpu_ns));
}

static void tabulate(struct table *table, const cJSON *summary)
{
    const cJSON *part = json_get(summary, "threads");
    const cJSON *totals = json_get(summary, "totals");
    if (cJSON_GetArraySize(json_get(part, "listed")) == 0 &&
        amount_get(json_get(part, "others"), "cpu_ns") == 0) {
        table_title(table, "Threads: none was seen to run; for a short job, raise -f");
        return;
    }
    table_title(table, "Threads, as last sampled");
    table_column(table, "thread", ALIGN_LEFT);
    table_column(table, "CPU time", ALIGN_RIGHT);
    table_column(table, "CPU wait", ALIGN_RIGHT);
    table_column(table, "allowed CPUs", ALIGN_LEFT);
    table_column(table, "last CPU", ALIGN_RIGHT);
    double seen_ns = (double)add_rows(table, part);
    double job_ns = (double)amount_get(totals, "user_ns") + (double)amount_get(totals, "system_ns");
    if (seen_ns < COVERAGE_LOW * job_ns) {
        table_note(
            table,
            "This covers %.0f%% of the job's CPU time: a thread counts up to its last sample",
            100 * seen_ns / job_ns);
    }
}

const struct section threads_section = {
    .key = "threads",
    .label = "Threads",
    .state_size = sizeof(struct thread_totals),
    .is_recorded = is_recorded,
    .event_types = {"thread"},
    .fold = fold,
    .merge = merge,
    .summarize = summarize,
    .release = release,
    .tabulate = tabulate,
};
