#include "timem/report/sections.h"

#include "timem/base/number.h"
#include "timem/base/tally.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define ROWS_SHOWN 8
#define LABEL_WIDTH 32

static uint64_t amount_of(const cJSON *item)
{
    uint64_t amount = json_as_u64(item);
    return amount == UINT64_MAX ? 0 : amount;
}

static void add_row(struct tally *rows, const char *prefix, const char *name, uint64_t amount)
{
    struct text label = {0};
    text_add(&label, prefix);
    text_add_printable(&label, name);
    if (amount > 0) {
        tally_add(rows, text_string(&label), amount);
    }
    text_free(&label);
}

/* Blocked threads are listed by their call, and the others by their state. */
static void gather(struct tally *rows, const cJSON *waits)
{
    const cJSON *item;
    const cJSON *states = json_get(waits, "states_ns");
    cJSON_ArrayForEach(item, states)
    {
        if (item->string && strcmp(item->string, "sleeping") != 0 &&
            strcmp(item->string, "uninterruptible") != 0) {
            bool traced = strcmp(item->string, "traced") == 0;
            add_row(rows, traced ? "stopped while " : "", item->string, amount_of(item));
        }
    }
    const cJSON *calls = json_get(waits, "syscalls_ns");
    cJSON_ArrayForEach(item, calls)
    {
        const char *name = item->string ? item->string : "";
        if (strcmp(name, "none") == 0) {
            add_row(rows, "blocked outside a call", "", amount_of(item));
        } else if (strcmp(name, "unreadable") == 0) {
            add_row(rows, "blocked, call unreadable", "", amount_of(item));
        } else {
            add_row(rows, "blocked in ", name, amount_of(item));
        }
    }
    tally_sort(rows);
}

static double sum_from(const struct tally *rows, size_t first)
{
    double sum = 0;
    for (size_t i = first; i < rows->count; i++) {
        sum += (double)rows->entries[i]->sum;
    }
    return sum;
}

static void print_row(struct text *out, const char *label, double ns, double total_ns,
                      double observed_ns)
{
    text_printf(out, "    %-*s %6.1f%% %12s %13.2f\n", LABEL_WIDTH, label, 100 * ns / total_ns,
                human_duration(ns).text, ns / observed_ns);
}

static void print_table(struct text *out, const cJSON *waits, const struct tally *rows)
{
    double total_ns = sum_from(rows, 0);
    double observed_ns = (double)json_get_u64(waits, "observed_ns");
    text_printf(out, "    %-*s %7s %12s %13s\n", LABEL_WIDTH, "state", "share", "thread time",
                "mean threads");
    for (size_t i = 0; i < rows->count && i < ROWS_SHOWN; i++) {
        print_row(out, rows->entries[i]->key, (double)rows->entries[i]->sum, total_ns, observed_ns);
    }
    if (rows->count > ROWS_SHOWN) {
        char label[NUMBER_SIZE];
        snprintf(label, sizeof label, "(%zu more)", rows->count - ROWS_SHOWN);
        print_row(out, label, sum_from(rows, ROWS_SHOWN), total_ns, observed_ns);
    }
    double disk_ns = (double)amount_of(json_get(json_get(waits, "states_ns"), "uninterruptible"));
    if (disk_ns >= total_ns / 100) {
        text_printf(out, "    %.1f%% of the whole was uninterruptible, which usually means I/O\n",
                    100 * disk_ns / total_ns);
    }
}

void section_waits(struct text *out, const cJSON *summary)
{
    const cJSON *waits = json_get(summary, "waits");
    if (!waits) {
        return;
    }
    struct tally rows = {0};
    gather(&rows, waits);
    uint64_t ticks = amount_of(json_get(waits, "ticks"));
    /* The first tick falls at the command's start. */
    if (ticks < 2 || rows.count == 0) {
        text_add(out, "Waits: the job ended too soon to tell; raise -f\n");
    } else {
        text_printf(out, "Waits: what the job's threads were doing at %" PRIu64 " ticks\n", ticks);
        print_table(out, waits, &rows);
    }
    tally_free(&rows);
}
