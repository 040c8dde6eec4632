/* The little that a summary of many recordings keeps of each. */
#ifndef TIMEM_RUNS_H
#define TIMEM_RUNS_H

#include "../grouping.h"
#include "cadence.h"
#include "tables.h"
#include "timeline.h"
#include "timem/job/task.h"

#include "timem/analyze/commands.h"
#include "timem/base/tally.h"
#include "timem/job/findings.h"
#include "timem/model/run_view.h"

/* In `runs.columns`, these follow the built-in metrics. No recording has them as columns. */
enum {
    COLUMN_CPU_NS = METRIC_COUNT,
    COLUMN_APPLICATION_NS,
    COLUMN_MPI_NS,
    COLUMN_DERIVED_END
};

/* What else a run knows of one of its totals. The strings belong to `runs`. */
struct origin {
    const char *owner;  /* of a known figure that ranks may share; see run_view_print_owner */
    const char *reason; /* for its certainty */
    enum certainty certainty;
    bool is_listed; /* the run has the column */
    bool owner_is_uuid;
};

struct loaded_run {
    const char *path;
    size_t order; /* among the inputs */

    /* The strings belong to `runs`, and equal hosts are equal pointers. NULL where unknown. */
    struct job job;
    const char *host;
    const char *command; /* shortened, and safe for a terminal */
    const char *user;
    const char *program;
    const char *task; /* see task_describe */
    struct width width;

    bool duplicate;           /* another run of its job has the same rank */
    uint64_t started_unix_ns; /* 0 where unknown */

    struct ending ending;
    const struct layout *layout;  /* of `runs.columns` */
    uint64_t *values;             /* its totals */
    const struct origin *origins; /* shared by the runs that agree on them all */
    size_t value_count;
    struct facts facts;
    struct findings findings;
    struct cadence cadence;
    struct timeline memory;
};

struct runs {
    struct loaded_run *items;
    size_t count;
    struct layout_union columns;
    struct grouping grouping; /* has a member for each run */
    struct tally strings;
    struct tally origins;
    struct job_tables tables;
    cJSON *unreadable; /* the paths that were left out */
};

/* Reads every input, but its history only if that is needed: it is incomplete, or all so far are
 * ranks of one launch. One that cannot be read is logged and left out. False without memory. */
bool runs_load(struct runs *runs, const struct report_request *request);
void runs_free(struct runs *runs);

/* For a list of jobs, which is the same whichever histories were read: takes each run to have held
 * its peak throughout. False without memory. */
bool runs_forget_histories(struct runs *runs);

static inline bool runs_column_is_derived(size_t column)
{
    return column >= COLUMN_CPU_NS && column < COLUMN_DERIVED_END;
}

#define run_quality loaded_run_quality
struct quality run_quality(const struct loaded_run *run, size_t column);

#endif
