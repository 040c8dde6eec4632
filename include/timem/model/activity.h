/* What the findings need from a run's history: the summary's `activity`, which the fold makes. */
#ifndef TIMEM_ACTIVITY_H
#define TIMEM_ACTIVITY_H

#include "timem/base/json.h"

struct growth_point {
    uint64_t t_ns;
    uint64_t level;
};

struct rise {
    struct growth_point from;
    struct growth_point to;
};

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

    /* The wall time in which threads ran or waited to, divided in the ratio of their times. */
    uint64_t computing_ns;
    uint64_t kernel_ns;
    uint64_t cpu_wait_ns;
    uint64_t gpu_wait_ns; /* none did, and a GPU was busy */

    uint64_t network_wait_ns;
    uint64_t storage_wait_ns;
    bool storage_wait_is_guess; /* from the traffic, for lack of the column */
    bool sees_gpus;

    /* More threads ran or waited than the header allows CPUs; and the time of those threads. */
    uint64_t crowded_ns;
    uint64_t crowded_thread_ns;

    struct rise rss_rise;

    /* The most virtual memory, to within a few MiB, and when the job got there. */
    uint64_t reserved_bytes;
    uint64_t reserved_at_ns;
};

void activity_encode(struct activity activity, cJSON *summary);
struct activity activity_decode(const cJSON *summary);

#endif
