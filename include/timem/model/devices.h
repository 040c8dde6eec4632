/* The columns of --gpu and --energy. */
#ifndef TIMEM_DEVICES_H
#define TIMEM_DEVICES_H

#include "timem/base/clock.h"
#include "timem/model/records.h"

#define GPUS_MAX 16
#define COLUMN_NODE_ENERGY "node_energy_uj"

/* Devices are read this often. */
#define DEVICE_PERIOD_NS NS_PER_S

/* The figures of one GPU. The job's own come before those of the whole device. */
enum gpu_figure {
    GPU_MEMORY,
    GPU_JOB_PERCENT,
    GPU_JOB_NS,
    GPU_BUSY_PERCENT,
    GPU_BUSY_NS,
    GPU_SM_PERCENT,
    GPU_SM_NS,
    GPU_TENSOR_PERCENT,
    GPU_TENSOR_NS,
    GPU_DEVICE_MEMORY,
    GPU_ENERGY,
    GPU_THROTTLED_NS,
    GPU_POWER_CAPPED_NS,
    GPU_FIGURE_COUNT
};

extern const struct column gpu_columns[GPU_FIGURE_COUNT];

/* Which figure of a GPU a column is, or GPU_FIGURE_COUNT. */
enum gpu_figure gpu_figure_of(const struct column *column);

/* Whether the column tells of the period before the last reading. A counter is then what it was one
 * period ago, so that it rises smoothly at any rate of sampling. The exit sample is up to date. */
bool device_column_lags(const struct column *column);

struct gpu_column_name {
    char text[64];
};
struct gpu_column_name gpu_column_name(const char *instance, enum gpu_figure figure);

/* Whether the run was granted GPUs, and ran without --gpu. */
bool gpus_were_overlooked(const cJSON *header);

/* Gives a summary that has its totals and their quality the part `gpus`: the header's rows, each
 * with that GPU's figures. */
void gpus_summarize(const cJSON *header, cJSON *summary);

#endif
