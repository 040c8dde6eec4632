/* What the findings need from a run's history. The recorder and every reader gather it with the
 * same tracker, sample by sample, and it is kept as the summary's `activity`. */
#ifndef TIMEM_ACTIVITY_H
#define TIMEM_ACTIVITY_H

#include "timem/base/json.h"
#include "timem/model/added_columns.h"
#include "timem/model/growth.h"
#include "timem/model/sample.h"

#define ACTIVITY_GPU_COLUMNS 32

/* All zeros without a history. */
struct activity {
    uint64_t awake_ns;   /* the time that the samples cover, less that in which it was stopped */
    uint64_t stopped_ns; /* or frozen */
    uint64_t active_ns;  /* it used a CPU or a GPU, read or wrote, or woke often */
    uint64_t active_cpu_ns;

    /* The spell without activity that follows work and lasts until about the end, if there is one,
     * and the longest such spell that work followed. */
    uint64_t quiet_from_ns;
    uint64_t quiet_ns;
    uint64_t quiet_storage_wait_ns;
    uint64_t longest_rest_ns;

    uint64_t storage_wait_ns;
    bool storage_wait_is_guess; /* from the traffic, for lack of the column */
    bool sees_gpus;

    /* More threads ran or waited than the header allows CPUs; and the time of those threads. */
    uint64_t crowded_ns;
    uint64_t crowded_thread_ns;

    struct rise rss_rise;
};

/* Counters since the start. */
struct activity_reading {
    uint64_t t_ns, cpu_ns, cpu_wait_ns, chars, storage_bytes, wakeups, stopped_ns, storage_wait_ns;
};

/* A plain value whose members are activity.c's. Adding to it never allocates. */
struct activity_tracker {
    struct activity so_far;
    size_t stopped_column;
    size_t storage_wait_column;
    size_t gpu_columns[ACTIVITY_GPU_COLUMNS];
    size_t gpu_column_count;
    uint64_t allowed_cpus;
    uint64_t origin_ns;
    uint64_t samples;

    struct activity_reading last;
    struct activity_reading stretch_start;
    uint64_t stretch_stopped_ns;
    bool stretch_is_active;
    double cpus_lately;
    uint64_t active_since_quiet_ns;
    struct growth rss;
};

/* `origin_ns` is 0, or where a window starts. */
void activity_start(struct activity_tracker *tracker, const cJSON *header,
                    const struct layout *layout, uint64_t origin_ns);
void activity_add(struct activity_tracker *tracker, const struct sample *sample);

/* Gives a summary its `activity` as of now, unless it has one that covers the same time. More
 * samples may follow. */
void activity_complete(const struct activity_tracker *tracker, cJSON *summary);

struct activity activity_decode(const cJSON *summary);

#endif
