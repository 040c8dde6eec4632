/* One recording that is being followed, and the last minutes of its main figures. Totals and
 * findings are not made here: they come from the follower's summary, through the job. */
#ifndef TIMEM_WATCHED_RUN_H
#define TIMEM_WATCHED_RUN_H

#include "../common/tracks.h"
#include "recent.h"

#include "timem/recording/follower.h"

enum resource {
    RESOURCE_CPU,
    RESOURCE_MEMORY,
    RESOURCE_GPU, /* in percent of one GPU */
    RESOURCE_GPU_MEMORY,
    RESOURCE_READ,
    RESOURCE_WRITTEN,
    RESOURCE_COUNT
};

/* The recent values of one column. A run with several GPUs has several meters for a resource. */
struct meter {
    enum resource resource;
    size_t column;
    struct recent recent;
    bool is_known; /* in the last sample */

    /* For a GPU only. */
    char *device; /* a name that is the same for all ranks that see the GPU */
    double capacity;
    bool is_whole_device; /* a stand-in for the meter before it, which has the job's own part */
};

/* All that comes from the file's content. It is zero until the file has a header. */
struct run_content {
    bool has_header;
    struct tracks tracks;
    struct meter *meters;
    size_t meter_count;

    uint64_t t_ns;
    uint64_t period_ns; /* 0 while sampling is paused or off */
    uint64_t flush_ns;
    struct text phase;
    uint64_t phase_from_ns;
};

struct watched_run {
    const char *path;
    struct follower *follower;
    double slot_seconds;
    struct run_content content;

    /* These times are by this machine's clock, since the file server's may be far off. */
    uint64_t looked_ns;
    uint64_t grew_ns;
    uint64_t longest_gap_ns;
    bool was_seen_growing;

    /* For the watchlist. */
    bool is_in_job;     /* the jobs were built from this content; a new file clears it */
    bool ended_in_job;  /* and it had ended by then */
    bool is_superseded; /* a copy, or from an earlier attempt: its end is not awaited */
};

/* Borrows the path. `slot_seconds` is the time that one slot of a chart covers. */
struct watched_run *watched_run_create(const char *path, double slot_seconds);
void watched_run_destroy(struct watched_run *run);

/* Reads what was appended. Returns whether the file has changed. */
bool watched_run_look(struct watched_run *run);

bool watched_run_has_ended(const struct watched_run *run);

/* The time since the file last grew. If it was never seen to grow, this goes by the file's date. */
uint64_t watched_run_age_ns(const struct watched_run *run);

/* The file's age if it should have grown by now; otherwise 0. */
uint64_t watched_run_silence_ns(const struct watched_run *run);

/* Whether the meter has a value that belongs in its resource's sum. */
bool meter_counts(const struct meter *meter, enum resource resource);

/* The sum of the run's meters for a resource, or NaN if none has a value. */
double watched_run_present(const struct watched_run *run, enum resource resource);

#endif
