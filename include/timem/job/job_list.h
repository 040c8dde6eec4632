/* A list of jobs: a row for each, their sum, their groups, and how their commands scale. */
#ifndef TIMEM_JOB_LIST_H
#define TIMEM_JOB_LIST_H

#include "timem/job/changes.h"
#include "timem/job/list_options.h"

#include <math.h>

/* NaN only if both are. */
static inline double sum_known(double a, double b)
{
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

/* What a job or a group is sorted by. Each may be VALUE_UNKNOWN. */
struct weights {
    uint64_t cpu_ns;
    uint64_t idle_cpu_ns;
    uint64_t wall_ns;
    uint64_t memory_bytes; /* of a group, the highest */
    uint64_t idle_gpu_ns;
    double idle_memory_byte_seconds; /* NaN if unknown; a cluster's week overflows 64 bits */
};

struct weights job_row_weights(const struct job_row *row);

/* What was granted and not used, in CPU-hours, GiB-hours and GPU-hours. Each may be NaN. */
struct idle_hours {
    double cpu, gib, gpu;
};

struct idle_hours weights_idle_hours(struct weights weights);

/* Those three as one figure, in CPU-hours; -1 if none is known. */
double weights_waste(struct weights weights);

/* The scheduler's name for the job, or else its program. These may give NULL. */
const char *job_row_name(const struct job_row *row);
const char *job_row_key(const struct job_row *row, enum job_key by);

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
    const struct run_set *set;
    struct job_row *rows;
    size_t count;
    struct job_group total;
    struct job_group *groups; /* unless the key is JOB_KEY_NONE */
    size_t group_count;
    struct scaling scaling;
    struct past_runs past;
    struct changes changes; /* each later job's row has its finding too */
    struct needs needs;     /* covers every job */
};

/* Borrows the set. False without memory; free it either way. */
bool job_list_create(struct job_list *list, const struct run_set *set, enum job_key by,
                     enum job_order order);
void job_list_free(struct job_list *list);

struct group_fix {
    const struct job_row *row;     /* the most wasteful job with the finding, or NULL */
    const struct finding *finding; /* that job's */
    struct needs needs;            /* of all its user's jobs of that name, with or without it */
    size_t covered;                /* how many those are; 0 if no request would cure the finding */
};

/* For the group's commonest finding. */
struct group_fix job_group_find_fix(const struct job_list *list, const struct job_group *group,
                                    enum job_key by);

#endif
