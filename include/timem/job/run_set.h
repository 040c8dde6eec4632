/* Runs, and which of them belong together. A launch is one start of a command: the ranks that a
 * launcher started, or a run on its own. A job is all launches under one grant: the steps and
 * commands of a batch job, over all its attempts.
 *
 * The set keeps a small record of each run, and does no I/O. */
#ifndef TIMEM_RUN_SET_H
#define TIMEM_RUN_SET_H

#include "timem/job/findings.h"
#include "timem/job/task.h"

/* In the set's columns, these follow the built-in metrics. No recording has them as columns. */
enum {
    COLUMN_CPU_NS = METRIC_COUNT,
    COLUMN_APPLICATION_NS,
    COLUMN_MPI_NS,
    COLUMN_DERIVED_END
};

static inline bool column_is_derived(size_t column)
{
    return column >= COLUMN_CPU_NS && column < COLUMN_DERIVED_END;
}

/* What else a run knows of one of its totals. */
struct origin {
    const char *owner;  /* of a known figure that runs may share; see run_view_print_owner */
    const char *reason; /* for its certainty */
    enum certainty certainty;
    bool is_listed; /* the run has the column */
    bool owner_is_uuid;
};

enum standing {
    STANDING_COUNTED,
    STANDING_NESTED, /* a timem around it has counted its work, so its job's totals leave it out */
    STANDING_COPY,   /* of another run's recording: left out of its launch */
    STANDING_CLASH   /* another run had its rank at the same time: left out of its launch */
};

struct job_run {
    size_t order; /* as given to run_set_add */
    enum standing standing;

    /* The strings are the set's, so equal strings are equal pointers. NULL where unknown. */
    const char *path; /* borrowed instead */
    struct job_identity job;
    const char *host;
    const char *cpu_model;
    const char *command; /* shortened, and safe for a terminal */
    const char *user;
    const char *program;
    const char *task; /* see task_describe */
    struct width width;

    uint64_t started_unix_ns; /* 0 where unknown */
    uint64_t input_bytes;     /* may be VALUE_UNKNOWN */
    struct ending ending;
    uint64_t *values;             /* its totals, by the set's columns */
    const struct origin *origins; /* likewise */
    struct facts facts;           /* facts.needs.wall_ns is its wall time */
    struct findings findings;

    /* The rest is this layer's. */
    size_t value_count;
    const char *stem; /* what the names of one launch's files have in common */
    uint64_t pid;
    const uint64_t *ancestors; /* the pids above its command, then 0; NULL if unknown */
    uint64_t from_unix_ns;     /* where its window starts */
    uint64_t whole_ns;         /* its wall time without the window */
    size_t launch;             /* the same number for all runs of one */
    struct rss_curve *memory;  /* or NULL */
};

struct launch {
    struct job_run **runs; /* by rank, with no rank twice; copies and clashes follow them */
    size_t count;
    size_t left_out_count;

    bool is_of_ranks;
    uint64_t from_unix_ns;
    uint64_t to_unix_ns;
    size_t attempt;   /* counts those that have a recording, from 0 */
    bool has_company; /* another launch of its job ran at the same time */
    const char *name; /* among its job's: "attempt 0, step 2", or its file; NULL if it is alone */
};

/* The launches of one job, by attempt and then by start. */
struct launches {
    const struct launch *items;
    size_t count;
};

/* Start from {0}. It must not move once it has a run. */
struct run_set {
    struct job_run **runs; /* in the order of adding */
    size_t count;
    struct layout_union columns;

    /* These may be set first. */
    size_t expected_count; /* the more runs, the less is kept of each outline */
    bool is_one_run;       /* it is looked at alone, even if it is a rank */
    bool drops_evidence;   /* of the runs' findings, which only JSON shows */

    /* After run_set_group. Both are in the order in which their first runs were added, but a job's
     * launches stay together. */
    struct launch *launches;
    size_t launch_count;
    struct launches *jobs;
    size_t job_count;

    bool failed; /* memory ran out */

    /* The rest is this layer's. */
    size_t capacity;
    struct job_run **sorted;
    struct tally strings;
};

/* Adds a run with a complete summary, as the fold gives it, and keeps no pointer to either record.
 * Borrows `path`. `order` is the caller's number for it. NULL without memory. */
struct job_run *run_set_add(struct run_set *set, size_t order, const char *path,
                            const cJSON *header, const cJSON *summary);

/* For a run that was added without its summary's outline. Without one, it counts as having held its
 * peak throughout. */
void run_set_add_outline(struct run_set *set, struct job_run *run, const cJSON *summary);

/* After the last run: finds the launches and jobs. False without memory. */
bool run_set_group(struct run_set *set);
void run_set_free(struct run_set *set);

/* Logs a warning for each copy and clash, for a command that has no place to list them. */
void run_set_warn_of_left_out(const struct run_set *set);
void run_warn_of_left_out(const struct run_set *set, const struct job_run *run);

struct quality run_quality(const struct job_run *run, size_t column);

static inline bool run_is_left_out(const struct job_run *run)
{
    return run->standing >= STANDING_COPY;
}

#endif
