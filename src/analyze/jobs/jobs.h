/* The runs of each job that the grouping found. */
#ifndef TIMEM_JOBS_H
#define TIMEM_JOBS_H

#include "runs.h"

struct job_runs {
    /* By rank, with no rank twice; `duplicate_count` more follow them. */
    struct loaded_run **runs;
    size_t count;
    size_t duplicate_count;
};

struct jobs {
    struct job_runs *items;
    size_t count;
    struct loaded_run **sorted;
};

/* False without memory. */
bool jobs_find(struct jobs *jobs, struct runs *runs);
void jobs_free(struct jobs *jobs);

#endif
