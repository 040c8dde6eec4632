/* Blocked: which process waited long for what, from `blocked` events. */
#include "section.h"

#include "timem/base/tally.h"
#include "timem/model/blockage.h"
#include "timem/model/job.h"

#include <inttypes.h>

#define ROWS_SHOWN 6

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    if (event_type_find(type) == &blocked_event) {
        struct blockage blockage;
        blockage_decode(&blockage, event, amount_get(event, "t_ns"));
        if (blockage.seen_ns >= run->origin_ns) {
            blockages_add(state, &blockage);
        }
    }
    return true;
}

static bool merge(void *state, const struct rank_part *rank)
{
    const cJSON *row;
    const cJSON *rows = json_get(rank->summary, "blocked");
    cJSON_ArrayForEach(row, rows)
    {
        struct blockage blockage;
        blockage_decode(&blockage, row, 0);
        blockage.rank = job_decode(rank->header).rank;
        blockages_add(state, &blockage);
    }
    return true;
}

static const char *summarize(void *state, const struct folding *run, cJSON *summary)
{
    (void)run;
    json_set(summary, "blocked", blockages_create_json(state));
    return NULL;
}

static void add_row(struct table *table, const struct blockage *blockage, uint64_t alike,
                    bool is_cut)
{
    struct text words = {0};
    if (blockage->rank != VALUE_UNKNOWN) {
        text_printf(&words, "rank %" PRIu64 ": ", blockage->rank);
    }
    blockage_print_process(&words, blockage);
    table_cell(table, "%s", text_string(&words));
    table_cell(table, "%s", human_duration((double)blockage->from_ns).text);
    table_cell(table, "%s",
               blockage->has_ended ? human_duration((double)blockage->seen_ns).text : "the end");
    text_truncate(&words, 0);
    blockage_print_blocker(&words, blockage, true);
    if (alike > 1) {
        text_printf(&words, "; %s%" PRIu64 " more like it", is_cut ? "at least " : "", alike - 1);
    }
    table_cell(table, "%s", text_string(&words));
    text_free(&words);
}

/* Counts the rows that differ only in their ids and times. Each entry's sum is its first row. */
static void group_alike(struct tally *groups, const cJSON *rows)
{
    struct text key = {0};
    uint64_t number = 0;
    for (const cJSON *row = cJSON_IsArray(rows) ? rows->child : NULL; row; row = row->next) {
        struct blockage blockage;
        blockage_decode(&blockage, row, 0);
        text_truncate(&key, 0);
        text_printf(&key, "%d%s\n", blockage.has_ended, blockage.name);
        blockage_print_blocker(&key, &blockage, false);
        tally_add(groups, text_string(&key), tally_find(groups, text_string(&key)) ? 0 : number);
        number++;
    }
    text_free(&key);
}

static void tabulate(struct table *table, const cJSON *summary)
{
    const cJSON *rows = json_get(summary, "blocked");
    struct tally groups = {0};
    group_alike(&groups, rows);
    if (groups.count > 0) {
        table_title(table, "Blocked: the longest waits");
        table_column(table, "process", ALIGN_LEFT);
        table_column(table, "from", ALIGN_RIGHT);
        table_column(table, "to", ALIGN_RIGHT);
        table_column(table, "waiting", ALIGN_LEFT);
    }
    for (size_t i = 0; i < groups.count && i < ROWS_SHOWN; i++) {
        struct blockage blockage;
        blockage_decode(&blockage, cJSON_GetArrayItem(rows, (int)groups.entries[i]->sum), 0);
        add_row(table, &blockage, groups.entries[i]->count,
                cJSON_GetArraySize(rows) >= BLOCKAGES_MAX);
    }
    if (groups.count > ROWS_SHOWN) {
        table_note(table, "timem-report summary --json lists more");
    }
    tally_free(&groups);
}

const struct section blocked_section = {
    .key = "blocked",
    .label = "Blocked",
    .state_size = sizeof(struct blockages),
    .is_sparse = true,
    .event_types = {"blocked"},
    .fold = fold,
    .merge = merge,
    .summarize = summarize,
    .tabulate = tabulate,
};
