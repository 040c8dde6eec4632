/* A list of jobs: a row for each, their sum, and their groups. */
#ifndef TIMEM_JOBS_LISTING_H
#define TIMEM_JOBS_LISTING_H

#include "jobs.h"

/* What a job or a group is sorted by. Each may be VALUE_UNKNOWN. */
struct weights {
    uint64_t cpu_ns;
    uint64_t idle_cpu_ns;
    uint64_t wall_ns;
    uint64_t memory_bytes; /* of a group, the highest */
};

struct job_row {
    struct weights weights;
    const struct job_runs *job;
    const struct loaded_run *run; /* the first rank to fail, or else the lowest */
    uint64_t size;
    size_t node_count;
    bool complete;
    bool memory_is_bound; /* it adds up the peaks of ranks, which need not have coincided */
    struct quality cpu_quality;
    struct efficiency efficiency;
    struct findings merged; /* see job_row_findings */
};

struct job_group {
    struct weights weights;
    const char *key; /* NULL for the jobs that have none */
    size_t jobs;
    size_t failed;
    size_t incomplete;
    size_t without_grant; /* of CPUs, so that their idle time is not known */
    struct quality cpu_quality;
    struct efficiency efficiency; /* sums; memory is weighted by the jobs' time */
    struct tally findings;        /* each id's sum is how many jobs have it; commonest first */
};

/* The runs of one task at one count of ranks and threads. */
struct scaling_point {
    const struct loaded_run *run;
    uint64_t ranks;
    uint64_t threads; /* of each rank */
    size_t runs;
    uint64_t wall_ns; /* the median */
    double speedup;   /* over the series' first point */
    double efficiency;
};

struct scaling {
    const struct scaling_point *points; /* at least two, by rising width */
    size_t count;
};

struct listing {
    struct job_row *rows;
    size_t count;
    struct job_group total;
    struct job_group *groups; /* with --by */
    size_t group_count;
    struct scaling *series; /* the longest-running first */
    size_t series_count;
    struct scaling_point *points;
    struct needs needs; /* covers every job */
};

/* In the order that the request asks for. False without memory. */
bool listing_create(struct listing *listing, const struct jobs *jobs,
                    const struct report_request *request);
void listing_free(struct listing *listing);

const struct findings *job_row_findings(const struct job_row *row);

/* Fills `series`. False without memory. */
bool listing_find_scaling(struct listing *listing);

void listing_print(struct text *out, const struct listing *listing,
                   const struct report_request *request);

/* These write to the request's stream, row by row. Failures are logged. */
bool listing_write_json(const struct listing *listing, const struct report_request *request,
                        const cJSON *unreadable);
bool listing_write_csv(const struct listing *listing, const struct report_request *request);

#endif
