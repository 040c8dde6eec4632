/* Sorts runs into jobs: the ranks of one launch, or a run on its own. */
#ifndef TIMEM_JOBS_H
#define TIMEM_JOBS_H

#include "runs.h"

struct job {
    /* By rank, with no rank twice; `duplicate_count` more follow them. */
    struct run **runs;
    size_t count;
    size_t duplicate_count;
};

struct jobs {
    struct job *items;
    size_t count;
    struct run **sorted;
};

/* False without memory. */
bool jobs_find(struct jobs *jobs, struct runs *runs);
void jobs_free(struct jobs *jobs);

#endif
