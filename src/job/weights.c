/* What a job or a group is sorted by. */
#include "timem/job/job_list.h"

#include <math.h>

/* In ranking waste, an hour of one CPU is worth as much as one of these, as on a typical bill. */
#define GIB_FOR_ONE_CPU 4.0
#define GPUS_FOR_ONE_CPU (1.0 / 16)

static double unused(struct use use)
{
    return use.granted > 0 ? (use.granted > use.used ? use.granted - use.used : 0) : NAN;
}

static uint64_t unused_ns(struct use use)
{
    return unused(use) < 0x1p63 ? (uint64_t)unused(use) : VALUE_UNKNOWN;
}

/* Only memory above the peak of the fullest node counts as idle: a smaller request would free it.
 */
struct weights job_row_weights(const struct job_row *row)
{
    double node_seconds = row->wall_ns == VALUE_UNKNOWN
                              ? NAN
                              : (double)row->wall_ns / 1e9 * (double)u64_max(row->node_count, 1);
    return (struct weights){.cpu_ns = row->cpu_ns,
                            .idle_cpu_ns = unused_ns(row->efficiency.cpu),
                            .wall_ns = row->wall_ns,
                            .memory_bytes = row->memory_high_bytes,
                            .idle_gpu_ns = unused_ns(row->efficiency.gpu),
                            .idle_memory_byte_seconds =
                                unused(row->efficiency.memory) * node_seconds};
}

static double hours(uint64_t ns)
{
    return ns == VALUE_UNKNOWN ? NAN : (double)ns / 3600e9;
}

struct idle_hours weights_idle_hours(struct weights weights)
{
    return (struct idle_hours){hours(weights.idle_cpu_ns),
                               weights.idle_memory_byte_seconds / 0x1p30 / 3600,
                               hours(weights.idle_gpu_ns)};
}

double weights_waste(struct weights weights)
{
    struct idle_hours idle = weights_idle_hours(weights);
    double sum =
        sum_known(idle.cpu, sum_known(idle.gib / GIB_FOR_ONE_CPU, idle.gpu / GPUS_FOR_ONE_CPU));
    return isnan(sum) ? -1 : sum;
}
