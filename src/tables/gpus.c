/* GPUs: a row for each device, from the totals of its columns. */
#include "section.h"

#include "timem/model/devices.h"

#include <stdlib.h>

struct merged {
    cJSON *rows;
    struct tally by_uuid; /* each entry's data points to a pointer to its row */
};

static bool is_recorded(const cJSON *header)
{
    return cJSON_GetArraySize(json_get(header, "gpus")) > 0;
}

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    (void)state, (void)run, (void)type, (void)event;
    return true;
}

static void raise_member(cJSON *to, const cJSON *from, const char *key)
{
    json_set(to, key, json_u64(u64_max(amount_get(to, key), amount_get(from, key))));
}

/* The job's own figures add up. Of the device's, the highest is from the rank that watched longest.
 */
static void join(cJSON *row, const cJSON *other)
{
    cJSON *totals = json_object_at(row, "totals");
    for (const struct column *column = gpu_columns; column < gpu_columns + GPU_FIGURE_COUNT;
         column++) {
        uint64_t a = json_get_u64(totals, column->metric);
        uint64_t b = json_get_u64(json_get(other, "totals"), column->metric);
        uint64_t joined = a == VALUE_UNKNOWN || b == VALUE_UNKNOWN ? VALUE_UNKNOWN
                          : column->scope == SCOPE_JOB             ? amount_sum(a, b)
                                                                   : u64_max(a, b);
        if (column->unit != UNIT_PERCENT) {
            json_set(totals, column->metric, json_u64(joined));
        }
        const cJSON *quality = json_get(json_get(other, "quality"), column->metric);
        if (quality &&
            (b == VALUE_UNKNOWN || !json_get(json_get(row, "quality"), column->metric))) {
            json_set(json_object_at(row, "quality"), column->metric,
                     cJSON_Duplicate(quality, true));
        }
    }
    static const enum gpu_figure bounds[][2] = {{GPU_MEMORY, GPU_DEVICE_MEMORY},
                                                {GPU_JOB_NS, GPU_BUSY_NS}};
    for (size_t i = 0; i < ARRAY_LENGTH(bounds); i++) {
        const char *key = gpu_columns[bounds[i][0]].metric;
        uint64_t own = json_get_u64(totals, key);
        if (own != VALUE_UNKNOWN) {
            json_set(
                totals, key,
                json_u64(u64_min(own, json_get_u64(totals, gpu_columns[bounds[i][1]].metric))));
        }
    }
    raise_member(row, other, "t_ns");
}

static bool merge_row(struct merged *merged, const cJSON *row)
{
    const char *uuid = json_get_text(row, "uuid");
    struct text key = {0};
    const char *const parts[] = {uuid, uuid ? NULL : json_get_text(row, "host"),
                                 uuid ? NULL : json_get_text(row, "instance")};
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        text_printf(&key, "%s\n", parts[i] ? parts[i] : "");
    }
    bool holds_memory = amount_get(json_get(row, "totals"), gpu_columns[GPU_MEMORY].metric) > 0;
    struct tally_entry *entry = tally_add(&merged->by_uuid, text_string(&key), holds_memory);
    text_free(&key);
    if (!entry || (!entry->data && !(entry->data = calloc(1, sizeof(cJSON *))))) {
        return false;
    }
    cJSON **known = entry->data;
    if (*known) {
        join(*known, row);
    } else {
        *known = json_append(merged->rows, cJSON_Duplicate(row, true));
    }
    return json_set(*known, "ranks", json_u64(entry->sum)) != NULL;
}

static bool merge(void *state, const struct rank_part *rank)
{
    struct merged *merged = state;
    merged->rows = merged->rows ? merged->rows : cJSON_CreateArray();
    const cJSON *rows = json_get(rank->summary, "gpus");
    for (const cJSON *row = cJSON_IsArray(rows) ? rows->child : NULL; row; row = row->next) {
        if (cJSON_IsObject(row) && !merge_row(merged, row)) {
            return false;
        }
    }
    return true;
}

static const char *summarize(void *state, const struct folding *run, cJSON *summary)
{
    const struct merged *merged = state;
    if (run) {
        gpus_summarize(run->header, summary);
    } else {
        json_set(summary, "gpus", cJSON_Duplicate(merged->rows, true));
    }
    return NULL;
}

static void release(void *state)
{
    struct merged *merged = state;
    cJSON_Delete(merged->rows);
    tally_free(&merged->by_uuid);
}

const struct section gpus_section = {
    .key = "gpus",
    .label = "GPUs",
    .state_size = sizeof(struct merged),
    .is_recorded = is_recorded,
    .fold = fold,
    .merge = merge,
    .summarize = summarize,
    .release = release,
    .tabulate = gpus_tabulate,
};
