/* The table of GPUs. A column is there only if it says something of some row. */
#include "table_type.h"

#include "timem/base/wording.h"
#include "timem/model/devices.h"
#include "timem/model/quality.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of a longer list than a node can have, the least and the most busy are shown. */
#define ROWS_AT_EACH_END 4

#define NAME_WIDTH_MAX 40
#define PLACE_WIDTH_MAX 12

/* The whole device's figure says something if it exceeds the job's by this share of the run, or of
 * the device's memory. */
#define OTHERS_SHARE_MIN 0.02

enum form {
    FORM_SHARE,
    FORM_TOTAL,
    FORM_POWER
};

static const struct field {
    const char *heading;
    enum gpu_figure figure;
    enum form form;
} fields[] = {
    {"busy", GPU_JOB_NS, FORM_SHARE},   {"by anyone", GPU_BUSY_NS, FORM_SHARE},
    {"SMs", GPU_SM_NS, FORM_SHARE},     {"tensor", GPU_TENSOR_NS, FORM_SHARE},
    {"memory", GPU_MEMORY, FORM_TOTAL}, {"of anyone", GPU_DEVICE_MEMORY, FORM_TOTAL},
    {"power", GPU_ENERGY, FORM_POWER},  {"throttled", GPU_THROTTLED_NS, FORM_SHARE},
};

struct rows {
    const cJSON **items;
    size_t count;
    bool is_merged;
    bool has_hosts;
    bool has_models;
    bool shows[ARRAY_LENGTH(fields)];
};

static double total_of(const cJSON *row, enum gpu_figure figure)
{
    return json_get_real(json_get(row, "totals"), gpu_columns[figure].metric);
}

static double share_of(const cJSON *row, enum gpu_figure figure)
{
    double wall_ns = json_get_real(row, "t_ns");
    return wall_ns > 0 ? total_of(row, figure) / wall_ns : NAN;
}

static const char *text_of(const cJSON *row, const char *key)
{
    const char *text = json_get_text(row, key);
    return text ? text : "";
}

static const cJSON *quality_of(const cJSON *row, enum gpu_figure figure)
{
    return json_get(json_get(row, "quality"), gpu_columns[figure].metric);
}

static const char *sign_of(const cJSON *row, enum gpu_figure figure)
{
    const char *name = text_of(quality_of(row, figure), "certainty");
    struct quality quality = {0};
    while (quality.certainty < CERTAINTY_UNKNOWN &&
           strcmp(certainty_name(quality.certainty), name) != 0) {
        quality.certainty++;
    }
    return quality_sign(quality);
}

static bool says_something(const cJSON *row, enum gpu_figure figure)
{
    double total = total_of(row, figure);
    switch (figure) {
    case GPU_JOB_NS:
    case GPU_MEMORY:
        return true;
    case GPU_BUSY_NS:
        return total >= 0 &&
               !(share_of(row, figure) - share_of(row, GPU_JOB_NS) < OTHERS_SHARE_MIN);
    case GPU_DEVICE_MEMORY:
        return total >= 0 && !(total - total_of(row, GPU_MEMORY) <
                               OTHERS_SHARE_MIN * json_get_real(row, "memory_bytes"));
    case GPU_THROTTLED_NS:
        return total > 0;
    default:
        return total >= 0;
    }
}

static double load_of(const cJSON *row)
{
    double own = share_of(row, GPU_JOB_NS);
    double any = share_of(row, GPU_BUSY_NS);
    return own >= 0 ? own : any >= 0 ? any : 0;
}

static int by_load(const void *left, const void *right)
{
    const cJSON *a = *(const cJSON *const *)left;
    const cJSON *b = *(const cJSON *const *)right;
    int order = (load_of(a) > load_of(b)) - (load_of(a) < load_of(b));
    return order ? order : strcmp(text_of(a, "uuid"), text_of(b, "uuid"));
}

static void choose_columns(struct rows *rows, const cJSON *list)
{
    for (const cJSON *row = list->child; row; row = row->next) {
        rows->items[rows->count++] = row;
        rows->is_merged |= json_get(row, "ranks") != NULL;
        rows->has_hosts |= strcmp(text_of(row, "host"), text_of(list->child, "host")) != 0;
        rows->has_models |= strcmp(text_of(row, "name"), text_of(list->child, "name")) != 0;
        for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
            rows->shows[i] |= says_something(row, fields[i].figure);
        }
    }
}

static void add_title(struct table *table, const struct rows *rows)
{
    const cJSON *first = rows->items[0];
    struct text title = {0};
    text_printf(&title, rows->count > 1 ? "GPUs: %zu" : "GPU:", rows->count);
    if (!rows->has_models) {
        text_add(&title, rows->count > 1 ? " x " : " ");
        wording_add_short(&title, text_of(first, "name"), NAME_WIDTH_MAX);
        if (json_get_real(first, "memory_bytes") > 0) {
            text_printf(&title, " (%s)", human_bytes(json_get_real(first, "memory_bytes")).text);
        }
    }
    double energy_uj = 0;
    const char *sign = "";
    for (size_t i = 0; i < rows->count; i++) {
        energy_uj += total_of(rows->items[i], GPU_ENERGY);
        sign = *sign ? sign : sign_of(rows->items[i], GPU_ENERGY);
    }
    if (energy_uj >= 0) {
        text_printf(&title, ", which used %s%s", sign,
                    column_human(&gpu_columns[GPU_ENERGY], energy_uj).text);
    }
    table_title(table, "%s", text_string(&title));
    text_free(&title);
}

static void add_field(struct table *table, const cJSON *row, const struct field *field)
{
    const char *sign = sign_of(row, field->figure);
    double share = share_of(row, field->figure);
    if (field->form == FORM_TOTAL || isnan(share)) {
        table_cell(
            table, "%s%s", sign,
            human_bytes(field->form == FORM_TOTAL ? total_of(row, field->figure) : NAN).text);
    } else if (field->form == FORM_POWER) {
        table_cell(table, "%s%.0f W", sign, share * 1e3);
    } else if (share > 0 && share < 0.01 && !*sign) {
        table_cell(table, "<1%%");
    } else {
        table_cell(table, "%s%.0f%%", sign, share < 1 ? 100 * share : 100);
    }
}

/* Each rank numbers the devices in its own way. */
static void add_row(struct table *table, const struct rows *rows, const cJSON *row)
{
    bool is_by_uuid = rows->is_merged && *text_of(row, "uuid");
    const char *label = text_of(row, is_by_uuid ? "uuid" : "instance");
    table_cell(table, "%.*s", (int)wording_fit(label, PLACE_WIDTH_MAX, SIZE_MAX), label);
    if (rows->has_hosts) {
        table_cell(table, "%s", text_of(row, "host"));
    }
    if (rows->is_merged) {
        table_cell(table, isnan(total_of(row, GPU_MEMORY)) ? "n/a" : "%" PRIu64,
                   amount_get(row, "ranks"));
    }
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
        if (rows->shows[i]) {
            add_field(table, row, &fields[i]);
        }
    }
    if (rows->has_models) {
        table_cell(table, "%s", text_of(row, "name"));
    }
}

static void add_reasons(struct table *table, const struct rows *rows)
{
    struct tally told = {0};
    for (size_t i = 0; i < rows->count; i++) {
        for (size_t f = 0; f < ARRAY_LENGTH(fields); f++) {
            const cJSON *quality = quality_of(rows->items[i], fields[f].figure);
            const char *reason = json_get_text(quality, "reason");
            if (rows->shows[f] && reason && !tally_find(&told, reason)) {
                const char *sign = sign_of(rows->items[i], fields[f].figure);
                table_note(table, "%s: %s", *sign ? sign : "n/a", reason);
                tally_add(&told, reason, 0);
            }
        }
    }
    tally_free(&told);
}

static void add_columns(struct table *table, const struct rows *rows)
{
    table_column(table, "", ALIGN_LEFT);
    if (rows->has_hosts) {
        table_column(table, "node", ALIGN_NAME);
    }
    if (rows->is_merged) {
        table_column(table, "ranks", ALIGN_RIGHT);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
        if (rows->shows[i]) {
            table_column(table, fields[i].heading, ALIGN_RIGHT);
        }
    }
    if (rows->has_models) {
        table_column(table, "model", ALIGN_NAME);
    }
}

void gpus_tabulate(struct table *table, void *state, const cJSON *summary)
{
    (void)state;
    const cJSON *list = json_get(summary, "gpus");
    if (!cJSON_IsArray(list) || !list->child) {
        return;
    }
    struct rows rows = {.items = calloc((size_t)cJSON_GetArraySize(list), sizeof(cJSON *))};
    if (!rows.items) {
        table->failed = true;
        return;
    }
    choose_columns(&rows, list);
    add_title(table, &rows);
    add_columns(table, &rows);
    bool is_long = rows.count > GPUS_MAX;
    if (is_long) {
        qsort(rows.items, rows.count, sizeof(cJSON *), by_load);
        table_note(table, "From the least busy to the most busy");
    }
    for (size_t i = 0; i < rows.count; i++) {
        bool is_main = !is_long || i < ROWS_AT_EACH_END || i >= rows.count - ROWS_AT_EACH_END;
        table->row_kind = is_main ? ROW_MAIN : ROW_MINOR;
        add_row(table, &rows, rows.items[i]);
    }
    add_reasons(table, &rows);
    free(rows.items);
}
