#include "summary_check.h"

#include "timem/base/number.h"

#include <inttypes.h>
#include <string.h>

/* There is a reason for each column at most, and they are compared in pairs. */
#define REASONS_MAX 1000

static void check_total(cJSON *summary, cJSON *totals, const char *name)
{
    const cJSON *item = json_get(totals, name);
    uint64_t value = json_as_u64(item);
    if (value > INT64_MAX && item && !cJSON_IsNull(item)) {
        summary_set_unavailable(summary, name, "the file holds an impossible value");
    }
    json_set(totals, name, json_u64(value > INT64_MAX ? VALUE_UNKNOWN : value));
}

/* Files from before `too_short_to_sample` say the same with these very words. */
static void migrate_too_short(cJSON *quality)
{
    const char *reason = json_get_text(json_get(quality, "unavailable"), "rss_bytes");
    if (reason && strcmp(reason, "no sample was taken while the command ran") == 0) {
        json_set(quality, "too_short_to_sample", cJSON_CreateTrue());
    }
}

void summary_check(cJSON *summary, const struct layout *layout, uint64_t held)
{
    migrate_too_short(json_get(summary, "quality"));
    cJSON *totals = json_object_at(summary, "totals");
    for (size_t id = 0; id < layout_count(layout); id++) {
        const struct column *column = layout_column(layout, id);
        if (layout->has[id] || json_get(totals, column->name)) {
            check_total(summary, values_holder(totals, column), column->name);
        }
    }
    static const char *const reasons[] = {"unavailable", "lower_bounds", "estimates"};
    for (size_t i = 0; i < ARRAY_LENGTH(reasons); i++) {
        cJSON *list = json_get(json_get(summary, "quality"), reasons[i]);
        if (list && (!cJSON_IsObject(list) || cJSON_GetArraySize(list) > REASONS_MAX)) {
            json_set(json_get(summary, "quality"), reasons[i], cJSON_CreateObject());
            summary_add_note(summary, "quality.%s is left out: it is no object of up to %d names",
                             reasons[i], REASONS_MAX);
        }
    }
    uint64_t stated = json_get_u64(json_get(summary, "quality"), "samples");
    if (held > 0 && stated != VALUE_UNKNOWN && stated != held) {
        summary_add_note(summary,
                         "the file holds %" PRIu64 " samples, but its summary counts %" PRIu64,
                         held, stated);
    }
}

cJSON *summary_from_samples(const struct layout *layout, const struct sample *totals,
                            const struct sample_counts *counts)
{
    const char *reason = "the recording stops before its summary";
    cJSON *summary = summary_create(layout, totals);
    summary_set_counts(summary, counts);
    json_set(json_get(summary, "quality"), "dropped_events", cJSON_CreateNull());
    for (size_t id = 0; id < layout_count(layout); id++) {
        const struct column *column = layout_column(layout, id);
        if (layout->has[id] && totals->values[id] == VALUE_UNKNOWN) {
            summary_set_unavailable(summary, column->name, reason);
        }
    }
    return summary;
}
