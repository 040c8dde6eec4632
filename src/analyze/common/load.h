/* Reads the inputs of a command into jobs. */
#ifndef TIMEM_ANALYZE_LOAD_H
#define TIMEM_ANALYZE_LOAD_H

#include "timem/analyze/commands.h"
#include "timem/job/job.h"
#include "timem/recording/load.h"

/* It must not move. */
struct loaded {
    struct run_set set; /* grouped; each run's `order` is its index among the request's inputs */
    cJSON *unreadable;  /* the paths of the inputs that were left out, each of which was logged */

    const struct report_request *request;

    /* The rest is load.c's. */
    bool totals_only;
    const struct job_run *kept_run; /* whose records these are */
    struct run_records kept;
    struct tables *first_tables; /* of the first `merged_count` runs */
    size_t merged_count;
};

/* Reads every input, within the request's window. Borrows the request. A rank's file that was named
 * on its own is a lone run, unless a list was asked for. */
void load_inputs(struct loaded *loaded, const struct report_request *request);

/* The same, but it reads as little as it can: a node's peak may then be only a bound. */
void load_totals(struct loaded *loaded, const struct report_request *request);
void load_free(struct loaded *loaded);

/* Like job_create, but the job's view has a header and a summary, which last until the next call:
 * for one run, all that the fold gives; for several, their merged totals and tables. It may read
 * the job's files again. NULL if none can be read any more, which is logged. */
struct job *load_described_job(struct loaded *loaded, struct launches launches);

#endif
