#include "timem/model/devices.h"

#include "timem/model/amount.h"
#include "timem/model/quality.h"

#include <stdio.h>
#include <string.h>

#define GPU(suffix, its_unit, its_kind, its_scope, its_help)                                       \
    {                                                                                              \
        .name = "gpuN_" suffix, .metric = "gpu_" suffix, .unit = UNIT_##its_unit,                  \
        .kind = KIND_##its_kind, .scope = SCOPE_##its_scope, .help = (its_help)                    \
    }

const struct column gpu_columns[GPU_FIGURE_COUNT] = {
    [GPU_MEMORY] = GPU("memory_bytes", BYTES, GAUGE, JOB, "GPU memory that the job holds"),
    [GPU_JOB_PERCENT] = GPU("job_percent", PERCENT, GAUGE, JOB, "GPU busy with the job's work"),
    [GPU_JOB_NS] = GPU("job_ns", NS, COUNTER, JOB, "Time that the GPU worked for the job"),
    [GPU_BUSY_PERCENT] = GPU("busy_percent", PERCENT, GAUGE, DEVICE, "GPU busy with anyone's work"),
    [GPU_BUSY_NS] = GPU("busy_ns", NS, COUNTER, DEVICE, "Time that the GPU worked for anyone"),
    [GPU_SM_PERCENT] = GPU("sm_percent", PERCENT, GAUGE, DEVICE, "GPU multiprocessors active"),
    [GPU_SM_NS] = GPU("sm_ns", NS, COUNTER, DEVICE, "Active time of the mean multiprocessor"),
    [GPU_TENSOR_PERCENT] = GPU("tensor_percent", PERCENT, GAUGE, DEVICE, "GPU tensor cores active"),
    [GPU_TENSOR_NS] = GPU("tensor_ns", NS, COUNTER, DEVICE, "Active time of the mean tensor core"),
    [GPU_DEVICE_MEMORY] =
        GPU("device_memory_bytes", BYTES, GAUGE, DEVICE, "GPU memory that anyone holds"),
    [GPU_ENERGY] = GPU("energy_uj", MICROJOULES, COUNTER, DEVICE, "Energy that the GPU used"),
    [GPU_THROTTLED_NS] =
        GPU("throttled_ns", NS, COUNTER, DEVICE, "Time that heat or power slowed the GPU"),
    [GPU_POWER_CAPPED_NS] = GPU("power_capped_ns", NS, COUNTER, DEVICE,
                                "Time that only its power limit slowed the GPU"),
};

enum gpu_figure gpu_figure_of(const struct column *column)
{
    enum gpu_figure figure = column->metric ? 0 : GPU_FIGURE_COUNT;
    while (figure < GPU_FIGURE_COUNT && strcmp(column->metric, gpu_columns[figure].metric) != 0) {
        figure++;
    }
    return figure;
}

bool device_column_lags(const struct column *column)
{
    return gpu_figure_of(column) == GPU_FIGURE_COUNT ? strcmp(column->name, COLUMN_NODE_ENERGY) == 0
                                                     : column->unit != UNIT_BYTES;
}

struct gpu_column_name gpu_column_name(const char *instance, enum gpu_figure figure)
{
    struct gpu_column_name name;
    snprintf(name.text, sizeof name.text, "%.32s%s", instance,
             strchr(gpu_columns[figure].name, '_'));
    return name;
}

bool gpus_were_overlooked(const cJSON *header)
{
    return amount_get(json_get(header, "allocation"), "gpus") > 0 && !json_get(header, "gpus");
}

static void add_figures(cJSON *row, const char *instance, const cJSON *summary)
{
    cJSON *totals = json_object_at(row, "totals");
    for (enum gpu_figure figure = 0; figure < GPU_FIGURE_COUNT; figure++) {
        /* The highest percentage of any second says little. */
        if (gpu_columns[figure].unit == UNIT_PERCENT) {
            continue;
        }
        struct gpu_column_name name = gpu_column_name(instance, figure);
        uint64_t total = json_get_u64(json_get(summary, "totals"), name.text);
        struct quality quality = quality_decode(summary, name.text, total != VALUE_UNKNOWN);
        json_set(totals, gpu_columns[figure].metric, json_u64(total));
        if (quality.certainty != CERTAINTY_EXACT) {
            json_set(json_object_at(row, "quality"), gpu_columns[figure].metric,
                     quality_create(quality));
        }
    }
}

void gpus_summarize(const cJSON *header, cJSON *summary)
{
    cJSON *rows = json_set(summary, "gpus", cJSON_CreateArray());
    for (const cJSON *gpu = json_first(header, "gpus"); gpu; gpu = gpu->next) {
        const char *instance = json_get_text(gpu, "instance");
        if (instance) {
            cJSON *row = json_append(rows, cJSON_Duplicate(gpu, true));
            json_set(row, "host", json_text(json_get_text(header, "host")));
            json_set(row, "t_ns", json_u64(json_get_u64(json_get(summary, "totals"), "t_ns")));
            add_figures(row, instance, summary);
        }
    }
}
