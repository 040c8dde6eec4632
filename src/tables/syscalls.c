/* System calls: summed by name from `syscall` events. */
#include "timem/tables/syscalls.h"

#include "table_type.h"

#include <inttypes.h>
#include <string.h>

/* Keeps the summary small when a job tries numbers at random; those are of this family. */
#define NAMES_MAX ((size_t)1024)
#define FAMILY_OF_THE_REST "Misc"

static uint64_t time_of(const void *row)
{
    return ((const struct call_counts *)row)->time_ns;
}

static void show_share(struct cell *cell)
{
    cell_add_share(cell, time_of(cell->row), (double)time_of(cell->context));
}

static void show_mean(struct cell *cell)
{
    const struct call_counts *row = cell->row;
    text_add(&cell->text,
             human_duration((double)row->time_ns / (double)u64_max(row->calls, 1)).text);
}

static const struct row_field call_fields[] = {
    {FIELD(call_counts, name, KEY), SHOWN_BY(1, "call", LEFT, NULL)},
    {FIELD(call_counts, family, FIRST)},
    {FIELD(call_counts, calls, SUM), SHOWN(2, "calls", COUNT)},
    {FIELD(call_counts, errors, SUM), SHOWN(3, "errors", COUNT)},
    {FIELD(call_counts, time_ns, SUM), SHOWN(4, "time", NS)},
    {SHOWN_BY(5, "share", RIGHT, show_share)},
    {SHOWN_BY(6, "mean", RIGHT, show_mean)},
};
static const struct row_type call_type = {ROW_TYPE(call_counts, call_fields), .sizes = {time_of},
                                          .held_max = 8 * NAMES_MAX, .shown_max = 10};

static const struct row_field fields[] = {
    {FIELD_AT(call_totals, "syscalls.calls", all.calls, SUM)},
    {FIELD_AT(call_totals, "syscalls.errors", all.errors, SUM)},
    {FIELD_AT(call_totals, "syscalls.time_ns", all.time_ns, SUM)},
    {FIELD_AT(call_totals, "syscalls.by_name", by_name, SUM), .rows = &call_type, .is_map = true},
    {FIELD_AT(call_totals, "syscalls.filter", filter, SAME)},
    {FIELD_AT(call_totals, "syscalls.filter_changes", filter_changes, SUM)},
};
const struct row_type call_totals_type = {ROW_TYPE(call_totals, fields)};

bool call_totals_add(struct call_totals *totals, const struct call_counts *call)
{
    struct call_counts blank = {.name = call->name, .family = call->family};
    size_t room = strcmp(call->family, FAMILY_OF_THE_REST) == 0 ? NAMES_MAX : 2 * NAMES_MAX;
    if (totals->by_name.count >= room && !row_list_find(&totals->by_name, &call_type, &blank)) {
        blank = (struct call_counts){.name = "other", .family = FAMILY_OF_THE_REST};
    }
    struct call_counts *row = row_list_get(&totals->by_name, &call_type, &blank);
    row_add(&call_type, &totals->all, call);
    if (row) {
        row_add(&call_type, row, call);
    }
    return row != NULL;
}

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    (void)run, (void)type;
    struct call_totals *totals = state;
    const char *name = json_get_text(event, "syscall");
    const char *family = json_get_text(event, "family");
    totals->filter_changes = u64_max(totals->filter_changes, amount_get(event, "filter_epoch"));
    return call_totals_add(totals,
                           &(struct call_counts){name ? name : "?", family ? family : "?", 1,
                                                 cJSON_IsTrue(json_get(event, "is_error")),
                                                 amount_get(event, "latency_ns")});
}

static const char *summarize(void *state, const struct folding *run, cJSON *summary)
{
    struct call_totals *totals = state;
    if (run && totals->all.calls == 0 && events_were_dropped(summary)) {
        return "this file lacks the calls, which only a .jsonl recording holds";
    }
    row_write(&call_totals_type, totals, summary);
    if (!run) {
        return cJSON_IsNull(totals->filter) ? "The ranks did not all trace the same calls" : NULL;
    }
    const char *filter = json_get_text(json_get(run->header, "config"), "trace_syscalls");
    json_set(json_get(summary, "syscalls"), "filter",
             json_text(filter && !*filter ? "all" : filter));
    return cJSON_IsFalse(json_get(summary, "complete")) && !events_were_dropped(summary)
               ? "A call that has not returned is not here; --waits shows those"
               : NULL;
}

static void tabulate(struct table *table, void *state, const cJSON *summary)
{
    (void)summary;
    const struct call_totals *totals = state;
    const char *filter = cJSON_GetStringValue(totals->filter);
    table_title(table, "System calls");
    if (totals->filter_changes > 0) {
        table_title(table, " (the filter was changed during the run)");
    } else if (filter && strcmp(filter, "all") != 0) {
        table_title(table, " (%s)", filter);
    }
    table_title(table, ": %" PRIu64 " traced, %" PRIu64 " failed", totals->all.calls,
                totals->all.errors);
    if (totals->all.calls > 0) {
        row_view_add_all(&(struct row_view){table, &call_type, &totals->by_name, &totals->all},
                         true);
    }
    table_note(table, "All times, the job's totals too, include the cost of tracing");
}

const struct table_type syscalls_table = {
    .key = "syscalls",
    .label = "System calls",
    .state = &call_totals_type,
    .option = "trace_syscalls",
    .events = {"syscall"},
    .fold = fold,
    .summarize = summarize,
    .tabulate = tabulate,
};
