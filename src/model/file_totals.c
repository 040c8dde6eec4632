#include "timem/model/file_totals.h"

#include "timem/model/amount.h"

#include <stdlib.h>
#include <string.h>

/* By bytes, and as many again by time. */
#define FILES_SPARED (FILES_KEPT_MAX / 8)
#define FILES_SUMMARIZED 20

struct file {
    struct file_counts counts;
    bool is_spared;
};

static const char *const slack_keys[FILE_SIZES] = {"slack_bytes", "slack_ns"};
static const char *const largest_keys[FILE_SIZES] = {"largest_bytes", "largest_ns"};

struct file_counts file_counts_decode(const cJSON *object)
{
    return (struct file_counts){amount_get(object, "calls"), amount_get(object, "read_bytes"),
                                amount_get(object, "written_bytes"), amount_get(object, "time_ns")};
}

void file_counts_add(struct file_counts *sum, struct file_counts more)
{
    sum->calls = amount_sum(sum->calls, more.calls);
    sum->read_bytes = amount_sum(sum->read_bytes, more.read_bytes);
    sum->written_bytes = amount_sum(sum->written_bytes, more.written_bytes);
    sum->time_ns = amount_sum(sum->time_ns, more.time_ns);
}

uint64_t file_counts_size(struct file_counts counts, enum file_size size)
{
    return size == FILE_TIME ? counts.time_ns : amount_sum(counts.read_bytes, counts.written_bytes);
}

static struct file *file_at(const struct tally *tally, size_t i)
{
    return tally->entries[i]->data;
}

static bool put(struct tally *tally, const char *path, struct file_counts counts)
{
    struct tally_entry *entry = tally_find(tally, path);
    if (!entry) {
        struct file *file = calloc(1, sizeof *file);
        if (!file || !(entry = tally_add(tally, path, 0))) {
            free(file);
            return false;
        }
        entry->data = file;
    }
    file_counts_add(&((struct file *)entry->data)->counts, counts);
    return true;
}

/* Keeps the `count` largest in each way. Gives the largest of those that go. */
static void thin_out(struct file_totals *totals, size_t count, uint64_t largest[FILE_SIZES])
{
    struct tally *all = &totals->by_path;
    for (enum file_size size = 0; size < FILE_SIZES; size++) {
        for (size_t i = 0; i < all->count; i++) {
            all->entries[i]->sum = file_counts_size(file_at(all, i)->counts, size);
        }
        tally_sort(all);
        for (size_t i = 0; i < all->count && i < count && all->entries[i]->sum > 0; i++) {
            file_at(all, i)->is_spared = true;
        }
    }
    struct tally spared = {0};
    for (size_t i = 0; i < all->count; i++) {
        const struct file *file = file_at(all, i);
        if (file->is_spared && put(&spared, all->entries[i]->key, file->counts)) {
            continue;
        }
        file_counts_add(&totals->others, file->counts);
        for (enum file_size size = 0; size < FILE_SIZES; size++) {
            largest[size] = u64_max(largest[size], file_counts_size(file->counts, size));
        }
    }
    tally_free(all);
    *all = spared;
}

static bool add(struct file_totals *totals, const char *path, struct file_counts counts)
{
    if (totals->by_path.count >= FILES_KEPT_MAX) {
        uint64_t largest[FILE_SIZES] = {0};
        thin_out(totals, FILES_SPARED, largest);
        for (enum file_size size = 0; size < FILE_SIZES; size++) {
            totals->slack[size] = amount_sum(totals->slack[size], largest[size]);
        }
    }
    return put(&totals->by_path, path, counts);
}

bool file_totals_add_call(struct file_totals *totals, const char *path, const char *call,
                          uint64_t bytes, uint64_t time_ns)
{
    if (!path || *path != '/') {
        return true;
    }
    /* Of a call with two descriptors, the path is the first's: sendfile's is its target. */
    bool is_write = strstr(call, "write") || strstr(call, "send");
    bytes = bytes > INT64_MAX ? 0 : bytes;
    return add(totals, path,
               (struct file_counts){1, is_write ? 0 : bytes, is_write ? bytes : 0, time_ns});
}

bool file_totals_merge(struct file_totals *totals, const cJSON *files)
{
    const cJSON *others = json_get(files, "others");
    const cJSON *rows = json_get(files, "top");
    file_counts_add(&totals->others, file_counts_decode(others));
    for (enum file_size size = 0; size < FILE_SIZES; size++) {
        uint64_t slack =
            amount_sum(amount_get(files, slack_keys[size]), amount_get(others, largest_keys[size]));
        totals->slack[size] = amount_sum(totals->slack[size], slack);
    }
    bool merged = true;
    for (const cJSON *row = rows ? rows->child : NULL; row; row = row->next) {
        const char *path = json_get_text(row, "path");
        merged &= !path || add(totals, path, file_counts_decode(row));
    }
    return merged;
}

static cJSON *set_counts(cJSON *object, struct file_counts counts)
{
    json_set(object, "calls", json_u64(counts.calls));
    json_set(object, "read_bytes", json_u64(counts.read_bytes));
    json_set(object, "written_bytes", json_u64(counts.written_bytes));
    json_set(object, "time_ns", json_u64(counts.time_ns));
    return object;
}

static int by_falling_size(const void *a, const void *b)
{
    const struct tally_entry *x = *(struct tally_entry *const *)a;
    const struct tally_entry *y = *(struct tally_entry *const *)b;
    for (enum file_size size = 0; size < FILE_SIZES; size++) {
        uint64_t of_x = file_counts_size(((const struct file *)x->data)->counts, size);
        uint64_t of_y = file_counts_size(((const struct file *)y->data)->counts, size);
        if (of_x != of_y) {
            return of_x > of_y ? -1 : 1;
        }
    }
    return strcmp(x->key, y->key);
}

void file_totals_summarize(struct file_totals *totals, cJSON *summary)
{
    uint64_t largest[FILE_SIZES] = {0};
    thin_out(totals, FILES_SUMMARIZED, largest);
    if (totals->by_path.count > 0) {
        qsort(totals->by_path.entries, totals->by_path.count, sizeof *totals->by_path.entries,
              by_falling_size);
    }
    cJSON *files = json_object_at(summary, "files");
    cJSON *rows = json_set(files, "top", cJSON_CreateArray());
    for (size_t i = 0; i < totals->by_path.count; i++) {
        cJSON *row = json_append(rows, cJSON_CreateObject());
        json_set(row, "path", json_text(totals->by_path.entries[i]->key));
        set_counts(row, file_at(&totals->by_path, i)->counts);
    }
    cJSON *others = set_counts(json_object_at(files, "others"), totals->others);
    for (enum file_size size = 0; size < FILE_SIZES; size++) {
        json_set(others, largest_keys[size], json_u64(largest[size]));
        json_set(files, slack_keys[size], json_u64(totals->slack[size]));
    }
}

void file_totals_free(struct file_totals *totals)
{
    tally_free(&totals->by_path);
}
