#include "timem/report/sections.h"

#include "timem/base/number.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define ROWS_SHOWN 10
#define NAME_WIDTH 24

struct totals {
    uint64_t calls;
    uint64_t errors;
    uint64_t time_ns;
};

static void add_totals(struct totals *totals, const cJSON *object)
{
    totals->calls += (uint64_t)json_get_i64(object, "calls", 0);
    totals->errors += (uint64_t)json_get_i64(object, "errors", 0);
    totals->time_ns += (uint64_t)json_get_i64(object, "time_ns", 0);
}

static void print_row(struct text *out, const char *name, const struct totals *row,
                      uint64_t all_time_ns)
{
    struct text label = {0};
    text_add_printable(&label, name ? name : "");
    double time_ns = (double)row->time_ns;
    text_printf(out, "    %-*s %10" PRIu64 " %8" PRIu64 " %10s %6.1f%% %10s\n", NAME_WIDTH,
                text_string(&label), row->calls, row->errors, human_duration(time_ns).text,
                100 * time_ns / (double)u64_max(all_time_ns, 1),
                human_duration(time_ns / (double)u64_max(row->calls, 1)).text);
    text_free(&label);
}

/* The summary lists calls by falling time. */
static void print_table(struct text *out, const cJSON *by_name, uint64_t all_time_ns)
{
    text_printf(out, "    %-*s %10s %8s %10s %7s %10s\n", NAME_WIDTH, "call", "calls", "errors",
                "time", "share", "mean");
    struct totals rest = {0};
    size_t count = 0;
    for (const cJSON *item = by_name ? by_name->child : NULL; item; item = item->next) {
        if (count++ < ROWS_SHOWN) {
            struct totals row = {0};
            add_totals(&row, item);
            print_row(out, item->string, &row, all_time_ns);
        } else {
            add_totals(&rest, item);
        }
    }
    if (count > ROWS_SHOWN) {
        char label[NUMBER_SIZE];
        snprintf(label, sizeof label, "(%zu more)", count - ROWS_SHOWN);
        print_row(out, label, &rest, all_time_ns);
    }
}

void section_syscalls(struct text *out, const cJSON *summary)
{
    const cJSON *part = json_get(summary, "syscalls");
    if (!part) {
        return;
    }
    struct totals all = {0};
    add_totals(&all, part);
    const char *filter = json_get_text(part, "filter");
    text_add(out, "System calls");
    if (json_get_i64(part, "filter_changes", 0) > 0) {
        text_add(out, " (the filter was changed during the run)");
    } else if (filter && strcmp(filter, "all") != 0) {
        text_add(out, " (");
        text_add_printable(out, filter);
        text_add(out, ")");
    }
    text_printf(out, ": %" PRIu64 " traced, %" PRIu64 " failed\n", all.calls, all.errors);
    if (all.calls > 0) {
        print_table(out, json_get(part, "by_name"), all.time_ns);
    }
    text_add(out, "    All times, the job's totals too, include the cost of tracing\n");
}
