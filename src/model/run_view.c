#include "timem/model/run_view.h"

#include "timem/base/number.h"

#include <string.h>

void run_view_decode(struct run_view *view, const cJSON *header, const cJSON *summary)
{
    view->header = header;
    view->summary = summary;
    view->is_window = json_get(summary, "window") != NULL;
    view->ending = ending_decode(summary);
    view->job = job_identity_decode(header);
    view->allocation = allocation_decode(header, &view->job);

    header_get_layout(header, &view->layout);
    view->layout.has[METRIC_T_NS] = true;
    summary_get_totals(summary, &view->layout, &view->totals);
    for (size_t i = 0; i < layout_count(&view->layout); i++) {
        view->quality[i] = quality_decode(summary, layout_column(&view->layout, i)->name,
                                          view->totals.values[i] != VALUE_UNKNOWN);
        view->covered[i] = 1;
    }
}

struct quality run_view_cpu_quality(const struct run_view *view)
{
    return quality_worse(view->quality[METRIC_USER_NS], view->quality[METRIC_SYSTEM_NS]);
}

const char *run_view_device_uuid(const struct run_view *view, const struct column *column)
{
    const cJSON *gpus =
        column->scope == SCOPE_DEVICE && column->instance ? json_get(view->header, "gpus") : NULL;
    for (const cJSON *gpu = gpus ? gpus->child : NULL; gpu; gpu = gpu->next) {
        const char *instance = json_get_text(gpu, "instance");
        if (instance && strcmp(instance, column->instance) == 0) {
            const char *uuid = json_get_text(gpu, "uuid");
            return uuid && *uuid ? uuid : NULL;
        }
    }
    return NULL;
}

void run_view_print_owner(struct text *out, const struct run_view *view, size_t index)
{
    const struct column *column = layout_column(&view->layout, index);
    const char *uuid = run_view_device_uuid(view, column);
    if (uuid) {
        text_add(out, uuid);
        return;
    }
    const cJSON *cgroup = column->scope == SCOPE_CGROUP ? json_get(view->header, "cgroup") : NULL;
    const char *const parts[] = {
        json_get_text(view->header, "host"), column->instance,
        json_get_text(cgroup, index == METRIC_CGROUP_THROTTLED_NS ? "cpu_path" : "memory_path")};
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        text_printf(out, "%s\n", parts[i] ? parts[i] : "");
    }
}
