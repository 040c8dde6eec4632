/* What is kept of one recording while it is followed. */
#ifndef TIMEM_WATCHED_RUN_H
#define TIMEM_WATCHED_RUN_H

#include "../series/tracks.h"
#include "recent.h"

#include "timem/recording/follower.h"
#include "timem/report/findings.h"

enum resource {
    RESOURCE_CPU,
    RESOURCE_MEMORY,
    RESOURCE_GPU, /* in percent of one GPU */
    RESOURCE_GPU_MEMORY,
    RESOURCE_READ,
    RESOURCE_WRITTEN,
    RESOURCE_COUNT
};

/* One column's part of a figure. */
struct trail {
    enum resource resource;
    size_t column;
    struct recent recent;

    /* Of a GPU. The whole device's column stands in where the job's own, just before it, is null.
     */
    char *device; /* the same for all ranks that see it */
    double capacity;
    bool is_whole_device;
};

/* All that comes from the file's content; zeros until it has a header. */
struct run_content {
    const cJSON *header;
    const struct layout *layout;
    struct tracks tracks;
    struct trail *trails;
    size_t trail_count;
    struct activity_tracker activity;
    struct sections *blockages;
    struct sample last;

    uint64_t t_ns;
    uint64_t period_ns; /* 0 while nothing is sampled */
    uint64_t flush_ns;
    struct text phase;
    uint64_t phase_from_ns;

    struct facts facts;
    struct findings findings;
    double mean_cpus; /* or NaN */
    double peak_bytes;
    bool is_judged;
    bool is_judged_whole;
    bool failed; /* memory ran out */
};

struct watched_run {
    struct input input;
    struct follower *follower;
    double step;
    uint64_t generation; /* counts the times that a header came or went */

    /* By this machine's clock, since no other can be trusted. */
    uint64_t looked_ns;
    uint64_t grew_ns;
    uint64_t longest_gap_ns;
    bool was_seen_growing;

    struct run_content content;
};

/* Borrows the path. `step` is the length of a chart's slots. NULL without memory. */
struct watched_run *watched_run_create(char *path, double step);
void watched_run_destroy(struct watched_run *run);

void watched_run_look(struct watched_run *run);

/* Brings the facts and findings up to date, which costs much more than a look. */
void watched_run_judge(struct watched_run *run);

bool watched_run_has_ended(const struct watched_run *run);

/* For how long the file has failed to grow when it should have; or 0. */
uint64_t watched_run_silence_ns(const struct watched_run *run);

/* Whether the trail is what its figure goes by at present. */
bool watched_run_counts(const struct watched_run *run, const struct trail *trail);

/* NaN if it is not known. */
double watched_run_present(const struct watched_run *run, enum resource resource);

#endif
