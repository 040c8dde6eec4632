#include "timem/model/accounts.h"

#include "timem/model/amount.h"

#include <stdlib.h>

static const char *const io_keys[IO_KINDS] = {
    [IO_READ_CHARS] = "read_chars",
    [IO_WRITTEN_CHARS] = "written_chars",
    [IO_READ_BYTES] = "read_bytes",
    [IO_WRITTEN_BYTES] = "written_bytes",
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
    account->name = entry->key;
    account->peak_rss_bytes = VALUE_UNKNOWN;
    for (size_t kind = 0; kind < IO_KINDS; kind++) {
        account->io[kind] = VALUE_UNKNOWN;
    }
    entry->data = account;
    return account;
}

void account_advance(struct account *account, uint64_t t_ns)
{
    if (account->running > 0 && t_ns > account->wall_until_ns) {
        account->wall_ns += t_ns - account->wall_until_ns;
        account->wall_until_ns = t_ns;
    }
}

void account_enter(struct account *account, uint64_t t_ns)
{
    if (account->running++ == 0) {
        account->wall_until_ns = u64_max(account->wall_until_ns, t_ns);
    }
}

void account_leave(struct account *account, uint64_t t_ns)
{
    account_advance(account, t_ns);
    account->running--;
}

void account_raise_peak(struct account *account, uint64_t rss_bytes)
{
    uint64_t *peak = &account->peak_rss_bytes;
    *peak = rss_bytes > 0 && (*peak == VALUE_UNKNOWN || rss_bytes > *peak) ? rss_bytes : *peak;
}

void account_add(struct account *account, const cJSON *amounts)
{
    account->runs = amount_sum(account->runs, amount_get(amounts, "runs"));
    account->cpu_ns = amount_sum(account->cpu_ns, amount_get(amounts, "cpu_ns"));
    account_raise_peak(account, amount_get(amounts, "peak_rss_bytes"));
    for (size_t kind = 0; kind < IO_KINDS; kind++) {
        account->io[kind] = amount_sum(account->io[kind], json_get_u64(amounts, io_keys[kind]));
    }
}

static cJSON *create_row(const struct account *account, bool has_peak, bool has_wall)
{
    cJSON *row = cJSON_CreateObject();
    json_set(row, "name", json_text(account->name));
    json_set(row, "runs", json_u64(account->runs));
    json_set(row, "cpu_ns", json_u64(account->cpu_ns));
    json_set(row, "peak_rss_bytes", json_u64(account->peak_rss_bytes));
    for (size_t kind = 0; kind < IO_KINDS; kind++) {
        json_set(row, io_keys[kind], json_u64(account->io[kind]));
    }
    json_set(row, "rss_at_peak_bytes",
             json_u64(has_peak ? account->rss_at_peak_bytes : VALUE_UNKNOWN));
    json_set(row, "processes_at_peak",
             json_u64(has_peak ? account->processes_at_peak : VALUE_UNKNOWN));
    if (has_wall) {
        json_set(row, "wall_ns", json_u64(account->wall_ns));
    }
    return row;
}

/* Signed, because the rows can know of more than the totals do. */
static void set_remainder(cJSON *remainder, const cJSON *rows, const char *key, uint64_t total)
{
    uint64_t booked = 0;
    for (const cJSON *row = rows ? rows->child : NULL; row; row = row->next) {
        booked = amount_sum(booked, amount_get(row, key));
    }
    json_set(remainder, key,
             total > INT64_MAX ? cJSON_CreateNull() : json_i64((int64_t)total - (int64_t)booked));
}

void accounts_summarize(struct accounts *accounts, cJSON *summary, bool has_peak)
{
    struct tally *tally = &accounts->by_name;
    for (size_t i = 0; i < tally->count; i++) {
        const struct account *account = tally->entries[i]->data;
        tally->entries[i]->sum = amount_sum(0, account->cpu_ns);
    }
    tally_sort(tally);
    cJSON *rows = json_set(summary, "programs", cJSON_CreateArray());
    for (size_t i = 0; i < tally->count; i++) {
        json_append(rows, create_row(tally->entries[i]->data, has_peak, accounts->has_wall));
    }

    const cJSON *totals = json_get(summary, "totals");
    uint64_t user_ns = json_get_u64(totals, "user_ns");
    uint64_t system_ns = json_get_u64(totals, "system_ns");
    cJSON *remainder = json_object_at(summary, "programs_remainder");
    json_set(remainder, "runs", json_u64(accounts->other.runs));
    set_remainder(remainder, rows, "cpu_ns",
                  u64_max(user_ns, system_ns) > INT64_MAX ? VALUE_UNKNOWN : user_ns + system_ns);
    for (size_t kind = 0; kind < IO_KINDS; kind++) {
        set_remainder(remainder, rows, io_keys[kind], json_get_u64(totals, io_keys[kind]));
    }
    set_remainder(remainder, rows, "rss_at_peak_bytes",
                  has_peak ? json_get_u64(totals, "rss_bytes") : VALUE_UNKNOWN);
}

void accounts_free(struct accounts *accounts)
{
    tally_free(&accounts->by_name);
}
