#include "comparison.h"

#include <math.h>

static const char *const side_names[] = {"base", "new"};

/* The median of an even number of counts can end in a half. */
static cJSON *create_value(const struct row *row, long double value)
{
    bool is_count = !row->is_figure && value == floorl(value) && value < 0x1p63;
    return is_count ? json_u64((uint64_t)value) : json_real((double)value);
}

static void describe_side(cJSON *object, const struct side *side)
{
    static const char *const copied[] = {"exit", "window", "quality"};
    const cJSON *summary = side->worst->job->view.summary;
    json_set(object, "path", json_text(side->path));
    json_set(object, "command",
             cJSON_Duplicate(json_get(side->worst->job->view.header, "command"), true));
    json_set(object, "complete", cJSON_CreateBool(side->worst->ending.is_complete));
    for (size_t i = 0; i < ARRAY_LENGTH(copied); i++) {
        json_set(object, copied[i], cJSON_Duplicate(json_get(summary, copied[i]), true));
    }
    json_set(object, "runs", json_u64(side->count));
    json_set(object, "ranks", json_u64(u64_max(side->ranks, 1)));
}

static void describe_row(cJSON *item, const struct row *row)
{
    json_set(item, side_names[BASE], create_value(row, row->medians[BASE]));
    json_set(item, side_names[NEW], create_value(row, row->medians[NEW]));
    json_set(item, "change_percent", json_real(row_change(row)));
    for (enum side_id side = 0; side < SIDES; side++) {
        struct run_values runs = row->runs[side];
        if (runs.count > 1 && !isnan(row->medians[side])) {
            cJSON *spread = json_object_at(json_object_at(item, "spread"), side_names[side]);
            json_set(spread, "min", create_value(row, runs.values[0]));
            json_set(spread, "max", create_value(row, runs.values[runs.count - 1]));
        }
        if (row_is_inexact(row, side)) {
            json_set(json_object_at(item, "quality"), side_names[side],
                     quality_create(row->quality[side]));
        }
        if (row->is_upper_bound[side]) {
            json_set(json_object_at(item, "upper_bound"), side_names[side], cJSON_CreateTrue());
        }
    }
}

static void describe_gate(cJSON *item, const struct comparison *comparison, const struct gate *gate)
{
    static const char *const doubt_names[DOUBT_COUNT] = {
        [DOUBT_NOISE] = "noise",
        [DOUBT_FEW_RUNS] = "too_few_runs",
        [DOUBT_RUNS_ABOVE] = "runs_above",
        [DOUBT_NEW_LOWER_BOUND] = "new_is_lower_bound",
        [DOUBT_BASE_LOWER_BOUND] = "base_is_lower_bound",
        [DOUBT_ESTIMATE] = "estimate",
        [DOUBT_UPPER_BOUND] = "upper_bound"};
    json_set(item, "metric", json_text(gate->row->column.name));
    json_set(item, "limit_percent", json_real(gate->limit.amount ? NAN : gate->limit.percent));
    json_set(item, "failed", cJSON_CreateBool(gate->failed));
    if (gate->limit.amount) {
        json_set(item, "limit", create_value(gate->row, gate->amount));
        json_set(item, "runs_above", json_u64(gate->runs_above));
    } else if (comparison_can_tell_noise(comparison)) {
        json_set(item, "low_percent", json_real(gate->range.low));
        json_set(item, "high_percent", json_real(gate->range.high));
    }
    cJSON *doubts = json_set(item, "doubts", cJSON_CreateArray());
    for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++) {
        if (gate->doubts[doubt]) {
            json_append(doubts, json_text(doubt_names[doubt]));
        }
    }
}

void comparison_print_json(struct text *out, const struct comparison *comparison)
{
    cJSON *result = cJSON_CreateObject();
    for (enum side_id side = 0; side < SIDES; side++) {
        describe_side(json_object_at(result, side_names[side]), &comparison->sides[side]);
    }
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct row *row = &comparison->rows.items[i];
        describe_row(json_object_at(json_object_at(result, "metrics"), row->column.name), row);
    }
    cJSON *gates = json_set(result, "gates", cJSON_CreateArray());
    for (size_t i = 0; i < comparison->request->gate_count; i++) {
        describe_gate(json_append(gates, cJSON_CreateObject()), comparison, &comparison->gates[i]);
    }
    json_print_indented(out, result);
    text_add(out, "\n");
    cJSON_Delete(result);
}
