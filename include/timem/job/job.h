/* The figures, findings and needs of a job, from which every command takes them. A job is built
 * from any launches of a run_set: all of a batch job's, or one alone. A lone run is a job of one.
 */
#ifndef TIMEM_JOB_JOB_H
#define TIMEM_JOB_JOB_H

#include "timem/job/run_set.h"

/* Only a status of 0 from every rank is success. */
enum outcome {
    OUTCOME_SUCCEEDED,
    OUTCOME_UNKNOWN,    /* all recordings are complete, but one has no exit status */
    OUTCOME_INCOMPLETE, /* a rank is missing or still runs, or its timem was killed */
    OUTCOME_FAILED
};

/* The most resident memory at one time. It is never below a peak that one of the runs holds. */
struct peak {
    uint64_t bytes;    /* VALUE_UNKNOWN if no run knows its memory */
    uint64_t unix_ns;  /* 0 if unknown */
    bool exact;        /* false: it is an upper bound */
    bool simultaneous; /* false: it adds up samples from different moments */
};

/* What a table of jobs or of launches shows of each. Amounts may be VALUE_UNKNOWN. */
struct job_row {
    struct launches launches;
    const struct job_run *run; /* speaks for the job: the first to fail, or else `main`'s lowest */
    const struct launch *main; /* the launch with the most CPU time */

    /* Of the last attempt, as are the counts. The status is known only if the outcome is. */
    enum outcome outcome;
    struct ending ending;
    size_t failed, incomplete, unknown; /* runs */
    uint64_t missing;                   /* ranks */

    uint64_t size; /* ranks that were started; of several launches, the most in one */
    size_t found;  /* how many of those have a recording */
    size_t node_count;
    size_t attempt_count;
    uint64_t started_unix_ns; /* 0 if unknown */
    uint64_t wall_ns;         /* summed over attempts */
    uint64_t cpu_ns;
    struct quality cpu_quality;
    struct peak peak;           /* of the fullest node; without hosts, of the largest run */
    uint64_t memory_high_bytes; /* what the request is based on */
    bool memory_is_bound;       /* that adds up levels which need not have coincided */
    struct efficiency efficiency;
    struct findings findings;
};

static inline bool job_row_is_complete(const struct job_row *row)
{
    return row->missing == 0 && row->incomplete == 0;
}

/* One column over the runs that have it. Of equal runs, the first is named. */
struct spread {
    size_t count;
    const struct job_run *min;
    const struct job_run *max;
    double median;
    double mean;
    double imbalance;       /* max / mean; NaN if all are 0 */
    uint64_t sum;           /* VALUE_UNKNOWN on overflow */
    struct quality quality; /* the worst of theirs */
    double covered;         /* their share of the job's CPU time */
    uint64_t total;         /* see job_total */
    size_t share_count;     /* nodes, cgroups or devices in the job's total */
    const char *shortfall;  /* why merging makes that total a lower bound, or NULL */
};

/* One metric of one node, cgroup or device, which counts once however many runs measured it. */
struct share {
    const struct job_run *run; /* the first that has it */
    size_t column; /* in which that run has it; others may number a device differently */
    size_t rank_count;
    uint64_t value;
};

struct node {
    const char *host;
    size_t rank_count; /* the most that one launch had there */
    struct peak peak;
    struct allocation allocation; /* the largest that a run on it was told of */
};

struct job {
    const struct run_set *set;
    struct job_row row;

    struct facts facts; /* facts.needs has memory for a node, and CPUs for a task */

    /* By launch and then by rank, nested ones included; `left_out_count` copies and clashes follow.
     */
    struct job_run **runs;
    size_t count;
    size_t left_out_count;

    struct job_row *steps;  /* one for each launch if there are several, otherwise NULL */
    struct spread *spreads; /* by the set's columns */
    struct share *shares;
    size_t share_count;
    struct node *nodes; /* by falling peak; runs without a host are in none */
    size_t node_count;

    /* These three are this layer's. */
    const struct facts **rank_facts;
    cJSON *merged_summary;
    struct run_set *own_set;

    /* The totals and their qualities, by the set's columns, and the ending, identity and grant. It
     * has no header or summary. After job_describe_records it has both, and the columns are the
     * header's if the job is one run. */
    struct run_view view;
};

/* Borrows the set. NULL without memory. */
struct job *job_create(const struct run_set *set, struct launches launches);
void job_destroy(struct job *job);

static inline struct launches launch_alone(const struct launch *launch)
{
    return (struct launches){launch, 1};
}

/* Whether it is one run that was started alone, or the ranks of one launch. It may be neither. */
bool job_is_lone_run(const struct job *job);
bool job_is_of_ranks(const struct job *job);

/* Destroys the job and keeps its row, whose findings the caller frees. */
struct job_row job_keep_row(struct job *job);

/* Gives the view its records, and borrows them. For a job of one run, they are that run's own.
 * Otherwise `header` is any run's and `summary` is NULL, and one is made with the job's ending and
 * totals and the parts from `tables`, which may be NULL. False without memory. */
struct tables;
bool job_describe_records(struct job *job, const cJSON *header, const cJSON *summary,
                          struct tables *tables);

/* A job of one, described. It owns its set. NULL without memory. */
struct job *job_of_run(const cJSON *header, const cJSON *summary);

/* The job's total in one of the set's columns: the highest of a high-water mark, otherwise the sum,
 * in which each node, cgroup and device counts once. A gauge's is the sum of the peaks of the runs
 * that ran together; for memory, see row.peak. */
uint64_t job_total(const struct job *job, size_t column);
struct quality job_total_quality(const struct job *job, size_t column);

/* Whether a column's shares are added up; otherwise the highest is taken, as of a percentage. */
bool shares_add_up(const struct column *column);

/* Finds the next stretch of a launch's missing ranks; start `*cursor` at 0. */
bool launch_next_missing(const struct launch *launch, size_t *cursor, uint64_t *first,
                         uint64_t *last);

#endif
