/* The helper's side of --gpu: finds the job's GPUs, and turns readings into figures. */
#ifndef TIMEM_DEVICES_GPU_POLL_H
#define TIMEM_DEVICES_GPU_POLL_H

#include "poller.h"
#include "vendor.h"

/* What the helper knows of one GPU. Its strings are constants, so it can be copied between
 * processes. */
struct gpu_state {
    struct gpu_identity identity;
    const struct gpu_vendor *vendor;
    size_t index; /* among the vendor's devices */

    struct polled figures[GPU_FIGURE_COUNT];
    const char *gaps[GPU_FIGURE_COUNT];   /* why it was last unknown, or NULL */
    uint64_t missed_ns[GPU_FIGURE_COUNT]; /* the time that a counter may have left out */
    bool is_lost;
    bool energy_is_from_power;
    bool job_was_apportioned; /* others were on the device at the same time */
    bool had_clients;         /* any process ever had the device open */
};

struct gpu_report {
    pid_t command; /* these two are given; see job_pids_init */
    pid_t adopter;

    struct gpu_state gpus[GPUS_MAX];
    size_t count;
    size_t left_out;
    char problem[200]; /* why no GPU was found; may be empty */
    bool pids_match;
    uint64_t watched_ns;
};

extern const struct poller_task gpu_task;

#endif
