/* GPUs: a row for each device, from the totals of its columns. */
#include "table_type.h"

#include "timem/model/devices.h"

#include <stdlib.h>

struct merged {
    cJSON *rows;
    struct tally by_uuid; /* each entry's data points to a pointer to its row */
};

/* A row has whatever the header says of the device, so `merge` joins the rows. */
static const struct row_field fields[] = {{FIELD_AT(merged, "gpus", rows, NONE)}};
static const struct row_type merged_type = {ROW_TYPE(merged, fields)};

static bool is_recorded(const cJSON *header)
{
    return cJSON_GetArraySize(json_get(header, "gpus")) > 0;
}

/* Side by side, the job's own figures add up, and of the device's, the highest is from the rank
 * that ran longest. One after the other, counters add up. */
static void join(cJSON *row, const cJSON *other, enum merge_order order)
{
    cJSON *totals = json_object_at(row, "totals");
    for (const struct column *column = gpu_columns; column < gpu_columns + GPU_FIGURE_COUNT;
         column++) {
        uint64_t a = json_get_u64(totals, column->metric);
        uint64_t b = json_get_u64(json_get(other, "totals"), column->metric);
        bool adds_up =
            order == SIDE_BY_SIDE ? column->scope == SCOPE_JOB : column->kind == KIND_COUNTER;
        uint64_t joined = a == VALUE_UNKNOWN || b == VALUE_UNKNOWN ? VALUE_UNKNOWN
                          : adds_up                                ? amount_sum(a, b)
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
    uint64_t a_ns = amount_get(row, "t_ns");
    uint64_t b_ns = amount_get(other, "t_ns");
    json_set(row, "t_ns",
             json_u64(order == SIDE_BY_SIDE ? u64_max(a_ns, b_ns) : amount_sum(a_ns, b_ns)));
}

static bool merge_row(struct merged *merged, const cJSON *row, enum merge_order order)
{
    const char *uuid = json_get_text(row, "uuid");
    struct text key = {0};
    const char *const parts[] = {uuid, uuid ? NULL : json_get_text(row, "host"),
                                 uuid ? NULL : json_get_text(row, "instance")};
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        text_printf(&key, "%s\n", parts[i] ? parts[i] : "");
    }
    bool holds_memory = amount_get(json_get(row, "totals"), gpu_columns[GPU_MEMORY].metric) > 0;
    struct tally_entry *entry = tally_add(&merged->by_uuid, text_string(&key), 0);
    text_free(&key);
    if (!entry || (!entry->data && !(entry->data = calloc(1, sizeof(cJSON *))))) {
        return false;
    }
    uint64_t ranks = json_get(row, "ranks") ? amount_get(row, "ranks") : holds_memory;
    entry->sum = order == SIDE_BY_SIDE ? amount_sum(entry->sum, ranks) : u64_max(entry->sum, ranks);
    cJSON **known = entry->data;
    if (*known) {
        join(*known, row, order);
    } else {
        *known = json_append(merged->rows, cJSON_Duplicate(row, true));
    }
    return json_set(*known, "ranks", json_u64(entry->sum)) != NULL;
}

static bool merge(void *state, const cJSON *header, const cJSON *summary, enum merge_order order)
{
    (void)header;
    struct merged *merged = state;
    merged->rows = merged->rows ? merged->rows : cJSON_CreateArray();
    const cJSON *rows = json_get(summary, "gpus");
    for (const cJSON *row = cJSON_IsArray(rows) ? rows->child : NULL; row; row = row->next) {
        if (cJSON_IsObject(row) && !merge_row(merged, row, order)) {
            return false;
        }
    }
    return true;
}

static const char *summarize(void *state, const struct folding *run, cJSON *summary)
{
    if (run) {
        gpus_summarize(run->header, summary);
    } else {
        row_write(&merged_type, state, summary);
    }
    return NULL;
}

static void release(void *state)
{
    tally_free(&((struct merged *)state)->by_uuid);
}

const struct table_type gpus_table = {
    .key = "gpus",
    .label = "GPUs",
    .state = &merged_type,
    .is_recorded = is_recorded,
    .merge = merge,
    .summarize = summarize,
    .release = release,
    .tabulate = gpus_tabulate,
};
