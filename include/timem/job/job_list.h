/* A list of jobs: a row for each, their sum, their groups, and how their commands scale. */
#ifndef TIMEM_JOB_LIST_H
#define TIMEM_JOB_LIST_H

#include "timem/job/job.h"
#include "timem/job/list_options.h"

/* What a job or a group is sorted by. Each may be VALUE_UNKNOWN. */
struct weights {
    uint64_t cpu_ns;
    uint64_t idle_cpu_ns;
    uint64_t wall_ns;
    uint64_t memory_bytes; /* of a group, the highest */
};

struct weights job_row_weights(const struct job_row *row);

struct job_group {
    struct weights weights;
    const char *key; /* NULL for the jobs that have none */
    size_t jobs;
    size_t failed;
    size_t incomplete;
    size_t unknown;       /* complete, but without an exit status */
    size_t without_grant; /* of CPUs, so that their idle time is not known */
    struct quality cpu_quality;
    struct efficiency efficiency; /* sums; memory is weighted by the jobs' time */
    struct tally findings;        /* each id's sum is how many jobs have it; commonest first */
};

/* The launches of one task at one count of ranks and threads. */
struct scaling_point {
    const struct job_run *run;
    uint64_t ranks;
    uint64_t threads; /* of each rank */
    size_t runs;
    uint64_t wall_ns; /* the median */
    double speedup;   /* over the series' first point */
    double efficiency;
};

struct scaling_series {
    const struct scaling_point *points; /* at least two, by rising width */
    size_t count;
};

/* Start from {0}. */
struct scaling {
    struct scaling_series *series; /* after scaling_finish; the longest-running first */
    size_t count;

    struct scaling_point *points;
    size_t point_count;
    size_t capacity;
};

/* Adds each of the job's launches. These give false without memory. */
bool scaling_add(struct scaling *scaling, const struct job *job);
bool scaling_finish(struct scaling *scaling);
void scaling_free(struct scaling *scaling);

struct job_list {
    struct job_row *rows;
    size_t count;
    struct job_group total;
    struct job_group *groups; /* unless the key is JOB_KEY_NONE */
    size_t group_count;
    struct scaling scaling;
    struct needs needs; /* covers every job */
};

/* Borrows the set. False without memory; free it either way. */
bool job_list_create(struct job_list *list, const struct run_set *set, enum job_key by,
                     enum job_order order);
void job_list_free(struct job_list *list);

#endif
