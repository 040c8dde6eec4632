/* Sorts a run's time into work, quiet, stops and waits, and finds a steady rise of its memory. */
#ifndef TIMEM_FOLD_ACTIVITY_TRACKER_H
#define TIMEM_FOLD_ACTIVITY_TRACKER_H

#include "codec.h"
#include "growth.h"

#define ACTIVITY_GPU_COLUMNS 32

/* Counters since the start. */
struct activity_counters {
    uint64_t t_ns, cpu_ns, cpu_wait_ns, chars, storage_bytes, wakeups, stopped_ns, storage_wait_ns;
    uint64_t system_ns, faults, network_wait_ns;
};

/* Adding to a tracker never allocates. */
struct activity_tracker {
    struct activity so_far;
    size_t stopped_column;
    size_t storage_wait_column;
    size_t network_wait_column;
    size_t gpu_columns[ACTIVITY_GPU_COLUMNS];
    size_t gpu_column_count;
    uint64_t allowed_cpus;
    uint64_t origin_ns;
    uint64_t samples;

    struct activity_counters last;
    struct activity_counters stretch_start;
    uint64_t stretch_stopped_ns;
    bool stretch_is_active;
    bool stretch_used_gpu;
    double cpus_lately;
    uint64_t active_since_quiet_ns;
    struct growth rss;
};

/* `origin_ns` is 0, or where a window starts. */
void activity_start(struct activity_tracker *tracker, const cJSON *header,
                    const struct layout *layout, uint64_t origin_ns);
void activity_add(struct activity_tracker *tracker, const struct sample *sample);

/* Gives the summary its `activity` as of now, if there were samples enough. More may follow. */
void activity_summarize(const struct activity_tracker *tracker, cJSON *summary);

void activity_code(struct activity_tracker *tracker, struct codec *codec);

#endif
