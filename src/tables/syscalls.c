/* System calls: summed by name from `syscall` events. */
#include "section.h"

#include "timem/model/call_totals.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define ROWS_SHOWN 10

struct syscalls {
    struct call_totals totals;
    uint64_t filter_changes;
    char *filter; /* of the first rank */
    bool filters_differ;
};

static const char *filter_of(const cJSON *header)
{
    return json_get_text(json_get(header, "config"), "trace_syscalls");
}

static bool is_recorded(const cJSON *header)
{
    return filter_of(header) != NULL;
}

static const char *text_or(const cJSON *object, const char *key, const char *otherwise)
{
    const char *text = json_get_text(object, key);
    return text ? text : otherwise;
}

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    (void)run;
    struct syscalls *syscalls = state;
    if (strcmp(type, "syscall") != 0) {
        return true;
    }
    syscalls->filter_changes = u64_max(syscalls->filter_changes, amount_get(event, "filter_epoch"));
    struct call_counts call = {1, cJSON_IsTrue(json_get(event, "is_error")),
                               amount_get(event, "latency_ns")};
    return call_totals_add(&syscalls->totals, text_or(event, "syscall", "?"),
                           text_or(event, "family", "?"), call);
}

static bool merge(void *state, const struct rank_part *rank)
{
    struct syscalls *syscalls = state;
    const cJSON *part = json_get(rank->summary, "syscalls");
    const char *filter = text_or(part, "filter", "all");
    syscalls->filter = syscalls->filter ? syscalls->filter : strdup(filter);
    bool merged = syscalls->filter != NULL;
    syscalls->filters_differ |= merged && strcmp(filter, syscalls->filter) != 0;
    syscalls->filter_changes =
        amount_sum(syscalls->filter_changes, amount_get(part, "filter_changes"));
    for (const cJSON *row = first_member(json_get(part, "by_name")); row; row = row->next) {
        merged &= call_totals_add(&syscalls->totals, row->string, text_or(row, "family", "?"),
                                  call_counts_decode(row));
    }
    return merged;
}

static const char *summarize(void *state, const struct folding *run, cJSON *summary)
{
    struct syscalls *syscalls = state;
    if (run && syscalls->totals.all.calls == 0 && section_events_were_dropped(summary)) {
        return "this file lacks the calls, which only a .jsonl recording holds";
    }
    const char *filter = run ? filter_of(run->header) : syscalls->filter;
    cJSON *part = call_totals_summarize(&syscalls->totals, summary);
    filter = filter && !*filter ? "all" : filter;
    json_set(part, "filter", json_text(syscalls->filters_differ ? NULL : filter));
    json_set(part, "filter_changes", json_u64(syscalls->filter_changes));
    if (run && cJSON_IsFalse(json_get(summary, "complete")) &&
        !section_events_were_dropped(summary)) {
        return "A call that has not returned is not here; --waits shows those";
    }
    return syscalls->filters_differ ? "The ranks did not all trace the same calls" : NULL;
}

static void release(void *state)
{
    struct syscalls *syscalls = state;
    call_totals_free(&syscalls->totals);
    free(syscalls->filter);
}

static void add_counts(struct table *table, struct call_counts row, uint64_t all_time_ns)
{
    double time_ns = (double)row.time_ns;
    table_cell(table, "%" PRIu64, row.calls);
    table_cell(table, "%" PRIu64, row.errors);
    table_cell(table, "%s", human_duration(time_ns).text);
    table_cell(table, "%.1f%%", 100 * time_ns / (double)u64_max(all_time_ns, 1));
    table_cell(table, "%s", human_duration(time_ns / (double)u64_max(row.calls, 1)).text);
}

/* The summary lists calls by falling time. */
static void add_rows(struct table *table, const cJSON *by_name, uint64_t all_time_ns)
{
    static const char *const headings[] = {"call", "calls", "errors", "time", "share", "mean"};
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        table_column(table, headings[i], i == 0 ? ALIGN_LEFT : ALIGN_RIGHT);
    }
    struct call_counts rest = {0};
    size_t count = 0;
    for (const cJSON *row = first_member(by_name); row; row = row->next) {
        if (count++ < ROWS_SHOWN) {
            table_cell(table, "%s", row->string);
            add_counts(table, call_counts_decode(row), all_time_ns);
        } else {
            call_counts_add(&rest, call_counts_decode(row));
        }
    }
    if (count > ROWS_SHOWN) {
        table_cell(table, "(%zu more)", count - ROWS_SHOWN);
        add_counts(table, rest, all_time_ns);
    }
}

static void tabulate(struct table *table, const cJSON *summary)
{
    const cJSON *part = json_get(summary, "syscalls");
    struct call_counts all = call_counts_decode(part);
    const char *filter = text_or(part, "filter", "all");
    table_title(table, "System calls");
    if (amount_get(part, "filter_changes") > 0) {
        table_title(table, " (the filter was changed during the run)");
    } else if (strcmp(filter, "all") != 0) {
        table_title(table, " (%s)", filter);
    }
    table_title(table, ": %" PRIu64 " traced, %" PRIu64 " failed", all.calls, all.errors);
    if (all.calls > 0) {
        add_rows(table, json_get(part, "by_name"), all.time_ns);
    }
    table_note(table, "All times, the job's totals too, include the cost of tracing");
}

const struct section syscalls_section = {
    .key = "syscalls",
    .label = "System calls",
    .state_size = sizeof(struct syscalls),
    .is_recorded = is_recorded,
    .event_types = {"syscall"},
    .fold = fold,
    .merge = merge,
    .summarize = summarize,
    .release = release,
    .tabulate = tabulate,
};
