/* Large and lasting rises in time or memory, among the runs of one name. */
#ifndef TIMEM_CHANGES_H
#define TIMEM_CHANGES_H

#include "timem/job/past_runs.h"

/* The medians of some runs. An amount is 0 if it is not known, and a text NULL unless most runs
 * have the same. */
struct usual {
    size_t runs;
    double wall_ns;
    double memory_bytes;
    double input_bytes;
    double cpu_ns;
    double cpu_wait_ns;
    double storage_wait_ns;
    double granted_cpus;
    const char *host;
    const char *cpu_model;
    const char *command;
};

struct change {
    bool is_of_memory; /* otherwise of time */
    struct usual before;
    struct usual after;     /* has a text only if no run before had it */
    struct namesakes later; /* from the first run that rose; those that did not finish too */
    struct findings findings;
};

/* Start from {0}. */
struct changes {
    struct change *items; /* the latest first */
    size_t count;
    size_t capacity;
};

/* Sorts the runs by past_run_compare_work, and borrows them. False without memory. */
bool changes_find(struct changes *changes, struct past_runs *runs);
void changes_free(struct changes *changes);

#endif
