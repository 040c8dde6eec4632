/* What a job is doing at this moment. All that concerns the job as a whole, such as its peak, its
 * outcome and its findings, is in `row`, which is the same as in every other command. */
#ifndef TIMEM_WATCH_LIVE_JOB_H
#define TIMEM_WATCH_LIVE_JOB_H

#include "watchlist.h"

enum live_state {
    LIVE_RUNNING,
    LIVE_SILENT, /* the file has stopped growing without an end */
    LIVE_ENDED,
    LIVE_STATE_COUNT
};

struct live_run {
    const struct job_run *run;
    const struct watched_run *file;
    enum live_state state;
    uint64_t offset_ns; /* from the start of the job's first launch to that of the run's own */
};

struct usage {
    double used;    /* NaN if unknown */
    double granted; /* 0 if unknown */
    bool is_whole_device;
};

/* It borrows from the watchlist, until the next update. */
struct live_job {
    const struct job_row *row;
    struct live_run *runs; /* of the last attempt, by launch and then by rank */
    size_t count;
    size_t counts[LIVE_STATE_COUNT]; /* LIVE_ENDED leaves out the launches that are over */
    bool was_seen_growing;

    /* The first state that any run is in. `usage` adds up the runs in that state. For LIVE_ENDED,
     * it has the row's mean CPUs and peak memory instead. */
    enum live_state state;
    const struct live_run *first; /* the first run in that state */
    uint64_t t_ns;
    uint64_t silence_ns; /* the shortest among the silent runs */
    struct usage usage[RESOURCE_COUNT];
    const char *fullest_host; /* by the share of its memory in use; NULL unless there are several */
    struct usage fullest;

    const struct run_content *phase_of; /* a run in the phase that most are in; or NULL */
    size_t phase_count;
    size_t marking_count; /* the runs that are in any phase: often only rank 0 sets marks */
};

/* The caller frees `runs`. */
struct live_job live_job_of(const struct watchlist *list, const struct job_row *row);

/* Fills in the job's figure for each of the last RECENT_SHOWN slots, or NaN. Returns how many of
 * those slots come after the job's start. */
size_t live_job_chart(const struct live_job *job, enum resource resource, double *values);

#endif
