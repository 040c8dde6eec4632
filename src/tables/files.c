/* The top files by bytes and by time: summed by path from `syscall` events. When there are too many
 * files, the smallest join the others. One that comes back starts from 0, so `slack` says how low a
 * row can be. */
#include "table_type.h"
#include "timem/tables/syscalls.h"

#include <string.h>

struct file {
    const char *path;
    uint64_t calls, read_bytes, written_bytes, time_ns;
};

static uint64_t bytes_of(const void *row)
{
    const struct file *file = row;
    return amount_sum(file->read_bytes, file->written_bytes);
}

static uint64_t time_of(const void *row)
{
    return ((const struct file *)row)->time_ns;
}

static const struct row_field file_fields[] = {
    {FIELD(file, path, KEY), SHOWN_BY(5, "file", PATH, NULL)},
    {FIELD(file, calls, SUM), SHOWN(4, "calls", COUNT)},
    {FIELD(file, read_bytes, SUM), SHOWN(1, "read", BYTES)},
    {FIELD(file, written_bytes, SUM), SHOWN(2, "written", BYTES)},
    {FIELD(file, time_ns, SUM), SHOWN(3, "time", NS)},
};
static const struct row_type file_type = {ROW_TYPE(file, file_fields), .sizes = {bytes_of, time_of},
                                          .held_max = FILES_HELD_MAX, .stored_max = 100,
                                          .shown_max = 5};

static const struct row_field fields[] = {
    {FIELD_AT(file_totals, "files.top", top, SUM), .rows = &file_type,
     .others_key = "files.others"},
    {FIELD_AT(file_totals, "files.others.largest_bytes", top.largest[0], NONE)},
    {FIELD_AT(file_totals, "files.others.largest_ns", top.largest[1], NONE)},
    {FIELD_AT(file_totals, "files.slack_bytes", top.slack[0], SUM)},
    {FIELD_AT(file_totals, "files.slack_ns", top.slack[1], SUM)},
};
const struct row_type file_totals_type = {ROW_TYPE(file_totals, fields)};

bool file_totals_add(struct file_totals *totals, const char *path, const char *call, uint64_t bytes,
                     uint64_t time_ns)
{
    if (!path || *path != '/' || !call) {
        return true;
    }
    /* Of a call with two descriptors, the path is the first's: sendfile's is its target. */
    bool is_write = strstr(call, "write") || strstr(call, "send");
    struct file more = {path, 1, is_write ? 0 : bytes, is_write ? bytes : 0, time_ns};
    struct file *file = row_list_get(&totals->top, &file_type, &(struct file){.path = path});
    if (file) {
        row_add(&file_type, file, &more);
    }
    return file != NULL;
}

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    (void)run, (void)type;
    return file_totals_add(state, json_get_text(event, "file"), json_get_text(event, "syscall"),
                           amount_get(event, "bytes"), amount_get(event, "latency_ns"));
}

/* A file that a stored table left out may still get a row, which lacks that part. */
static bool resume(void *state, const cJSON *summary)
{
    uint64_t *slack = ((struct file_totals *)state)->top.slack;
    const cJSON *others = json_get(json_get(summary, "files"), "others");
    slack[0] = amount_sum(slack[0], amount_get(others, "largest_bytes"));
    slack[1] = amount_sum(slack[1], amount_get(others, "largest_ns"));
    return true;
}

static bool merge(void *state, const cJSON *header, const cJSON *summary, enum merge_order order)
{
    (void)header, (void)order;
    return resume(state, summary);
}

static void tabulate(struct table *table, void *state, const cJSON *summary)
{
    (void)summary;
    struct row_list *top = &((struct file_totals *)state)->top;
    if (top->count == 0) {
        return;
    }
    table_title(table, "Files: the top by bytes and by time in calls");
    row_list_rank(top, &file_type, file_type.shown_max);
    row_view_add_all(&(struct row_view){table, &file_type, top, NULL}, true);
    if (top->slack[0] > 0 || top->slack[1] > 0) {
        table_note(table, "Among so many files, a row may be low by up to %s and %s",
                   human_bytes((double)top->slack[0]).text,
                   human_duration((double)top->slack[1]).text);
    }
}

const struct table_type files_table = {
    .key = "files",
    .label = "Files",
    .state = &file_totals_type,
    .is_sparse = true,
    .events = {"syscall"},
    .fold = fold,
    .resume = resume,
    .merge = merge,
    .tabulate = tabulate,
};
