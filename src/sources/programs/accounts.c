#include "accounts.h"

#include <stdlib.h>

static const enum metric_id io_metrics[IO_KINDS] = {
    [IO_READ_CHARS] = METRIC_READ_CHARS,
    [IO_WRITTEN_CHARS] = METRIC_WRITTEN_CHARS,
    [IO_READ_BYTES] = METRIC_READ_BYTES,
    [IO_WRITTEN_BYTES] = METRIC_WRITTEN_BYTES,
};

struct account *accounts_get(struct accounts *accounts, const char *name)
{
    struct tally_entry *entry = tally_find(&accounts->by_name, name);
    if (entry) {
        return entry->data;
    }
    if (!*name || accounts->by_name.count >= PROGRAMS_MAX) {
        return &accounts->other;
    }
    struct account *account = calloc(1, sizeof *account);
    entry = account ? tally_add(&accounts->by_name, name, 0) : NULL;
    if (!entry) {
        free(account);
        return &accounts->other;
    }
    account->peak_rss_bytes = VALUE_UNKNOWN;
    for (size_t kind = 0; kind < IO_KINDS; kind++) {
        account->io[kind] = VALUE_UNKNOWN;
    }
    entry->data = account;
    return account;
}

static cJSON *create_row(const char *name, const struct account *account, bool has_peak)
{
    cJSON *row = cJSON_CreateObject();
    json_set(row, "name", json_text(name));
    json_set(row, "runs", json_u64(account->runs));
    json_set(row, "cpu_ns", json_u64(account->cpu_ns));
    json_set(row, "peak_rss_bytes", json_u64(account->peak_rss_bytes));
    for (size_t kind = 0; kind < IO_KINDS; kind++) {
        json_set(row, metrics[io_metrics[kind]].name, json_u64(account->io[kind]));
    }
    json_set(row, "rss_at_peak_bytes",
             json_u64(has_peak ? account->rss_at_peak_bytes : VALUE_UNKNOWN));
    json_set(row, "processes_at_peak",
             json_u64(has_peak ? account->processes_at_peak : VALUE_UNKNOWN));
    return row;
}

/* Signed, because the rows can know of more than the totals do. */
static void set_remainder(cJSON *remainder, const cJSON *rows, const char *key, uint64_t total)
{
    int64_t left = (int64_t)total;
    for (const cJSON *row = rows ? rows->child : NULL; row && total != VALUE_UNKNOWN;
         row = row->next) {
        left -= json_get_i64(row, key, 0);
    }
    json_set(remainder, key, total == VALUE_UNKNOWN ? cJSON_CreateNull() : json_i64(left));
}

void accounts_summarize(struct accounts *accounts, cJSON *summary)
{
    struct sample totals;
    summary_get_totals(summary, &(struct layout){0}, &totals);
    uint64_t peak = totals.values[METRIC_RSS_BYTES];

    struct tally *tally = &accounts->by_name;
    for (size_t i = 0; i < tally->count; i++) {
        tally->entries[i]->sum = ((const struct account *)tally->entries[i]->data)->cpu_ns;
    }
    tally_sort(tally);
    cJSON *rows = json_set(summary, "programs", cJSON_CreateArray());
    for (size_t i = 0; i < tally->count; i++) {
        const struct tally_entry *entry = tally->entries[i];
        json_append(rows, create_row(entry->key, entry->data, peak != VALUE_UNKNOWN));
    }

    cJSON *remainder = json_object_at(summary, "programs_remainder");
    json_set(remainder, "runs", json_u64(accounts->other.runs));
    set_remainder(remainder, rows, "cpu_ns", sample_cpu_ns(&totals));
    for (size_t kind = 0; kind < IO_KINDS; kind++) {
        enum metric_id id = io_metrics[kind];
        set_remainder(remainder, rows, metrics[id].name, totals.values[id]);
    }
    set_remainder(remainder, rows, "rss_at_peak_bytes", peak);
}

void accounts_free(struct accounts *accounts)
{
    tally_free(&accounts->by_name);
}
