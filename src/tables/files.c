/* The top files by bytes and by time: summed by path from `syscall` events. */
#include "section.h"

#include "timem/base/wording.h"
#include "timem/model/file_totals.h"

#include <inttypes.h>
#include <string.h>

/* By bytes, and as many again by time. */
#define ROWS_SHOWN 5
#define PATH_COLUMNS 44

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    (void)run;
    const char *call = strcmp(type, "syscall") == 0 ? json_get_text(event, "syscall") : NULL;
    return !call ||
           file_totals_add_call(state, json_get_text(event, "file"), call,
                                amount_get(event, "bytes"), amount_get(event, "latency_ns"));
}

static bool merge(void *state, const struct rank_part *rank)
{
    return file_totals_merge(state, json_get(rank->summary, "files"));
}

static const char *summarize(void *state, const struct folding *run, cJSON *summary)
{
    (void)run;
    file_totals_summarize(state, summary);
    return NULL;
}

static void release(void *state)
{
    file_totals_free(state);
}

static bool is_shown(const cJSON *rows, const cJSON *row)
{
    for (enum file_size size = 0; size < FILE_SIZES; size++) {
        uint64_t own = file_counts_size(file_counts_decode(row), size);
        size_t ahead = 0;
        bool is_earlier = true;
        for (const cJSON *other = rows->child; other && ahead < ROWS_SHOWN; other = other->next) {
            uint64_t its = file_counts_size(file_counts_decode(other), size);
            is_earlier &= other != row;
            ahead += its > own || (its == own && is_earlier);
        }
        if (own > 0 && ahead < ROWS_SHOWN) {
            return true;
        }
    }
    return false;
}

static void add_bytes(struct table *table, uint64_t bytes)
{
    table_cell(table, "%s", bytes > 0 ? human_bytes((double)bytes).text : "-");
}

/* A long path loses its outer folders. */
static void add_row(struct table *table, const char *path, struct file_counts counts)
{
    add_bytes(table, counts.read_bytes);
    add_bytes(table, counts.written_bytes);
    table_cell(table, "%s", human_duration((double)counts.time_ns).text);
    table_cell(table, "%" PRIu64, counts.calls);
    const char *end = path;
    while (strlen(end) + (end > path ? strlen("...") : 0) > PATH_COLUMNS && strchr(end + 1, '/')) {
        end = strchr(end + 1, '/');
    }
    struct text cell = {0};
    text_add(&cell, end > path ? "..." : "");
    wording_add_short(&cell, end, PATH_COLUMNS - cell.length);
    table_cell(table, "%s", text_string(&cell));
    text_free(&cell);
}

static void tabulate(struct table *table, const cJSON *summary)
{
    static const char *const headings[] = {"read", "written", "time", "calls"};
    const cJSON *files = json_get(summary, "files");
    const cJSON *rows = json_get(files, "top");
    if (!rows || !rows->child) {
        return;
    }
    table_title(table, "Files: the top by bytes and by time in calls");
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        table_column(table, headings[i], ALIGN_RIGHT);
    }
    table_column(table, "file", ALIGN_LEFT);
    struct file_counts others = file_counts_decode(json_get(files, "others"));
    for (const cJSON *row = rows->child; row; row = row->next) {
        const char *path = json_get_text(row, "path");
        if (path && is_shown(rows, row)) {
            add_row(table, path, file_counts_decode(row));
        } else {
            file_counts_add(&others, file_counts_decode(row));
        }
    }
    if (others.calls > 0) {
        add_row(table, "(others)", others);
    }
    uint64_t slack_bytes = amount_get(files, "slack_bytes");
    uint64_t slack_ns = amount_get(files, "slack_ns");
    if (slack_bytes > 0 || slack_ns > 0) {
        table_note(table, "Among so many files, a row may be low by up to %s and %s",
                   human_bytes((double)slack_bytes).text, human_duration((double)slack_ns).text);
    }
}

const struct section files_section = {
    .key = "files",
    .label = "Files",
    .state_size = sizeof(struct file_totals),
    .is_sparse = true,
    .event_types = {"syscall"},
    .fold = fold,
    .merge = merge,
    .summarize = summarize,
    .release = release,
    .tabulate = tabulate,
};
