#include "merge.h"

static void add_totals(cJSON *summary, const struct merge *merge)
{
    cJSON *totals = json_object_at(summary, "totals");
    cJSON *counters = cJSON_CreateObject();
    for (size_t column = 0; column < layout_count(merge->layout); column++) {
        const struct column *described = layout_column(merge->layout, column);
        if (!merge->layout->has[column] || runs_column_is_derived(column)) {
            continue;
        }
        const char *name = described->name;
        const struct spread *spread = &merge->spreads[column];
        json_set(described->is_event ? counters : totals, name, json_u64(spread->total));
        if (spread->total == VALUE_UNKNOWN) {
            summary_set_unavailable(summary, name, merge_total_quality(merge, column).reason);
        } else if (spread->shortfall) {
            summary_set_lower_bound(summary, name, spread->shortfall);
        }
    }
    json_set(totals, "counters", counters);
}

/* That of the first rank to fail; nulls if none did but some are not known to have ended. */
static cJSON *create_exit(const struct merge *merge)
{
    if (merge->first_to_fail) {
        return ending_create_exit(&merge->first_to_fail->ending);
    }
    const struct ending unknown = {.code = -1};
    return ending_create_exit(merge->missing || merge->incomplete ? &unknown
                                                                  : &merge->job->runs[0]->ending);
}

cJSON *merge_create_summary(const struct runs *runs, const struct merge *merge)
{
    cJSON *summary = cJSON_CreateObject();
    json_set(summary, "type", json_text("summary"));
    json_set(summary, "complete", cJSON_CreateBool(merge->missing == 0 && merge->incomplete == 0));
    json_set(summary, "exit", create_exit(merge));
    json_object_at(summary, "totals");
    json_set(summary, "quality", cJSON_Duplicate(runs->tables.quality, true));
    add_totals(summary, merge);
    return summary;
}
