/* The runs of each name in date order: what `advise`, and the findings against earlier runs, learn
 * from. A run here is a whole job, unless its commands were given names of their own. */
#ifndef TIMEM_PAST_RUNS_H
#define TIMEM_PAST_RUNS_H

#include "timem/job/job.h"

struct past_run {
    const char *name;          /* else its program's; never NULL */
    const struct job_run *run; /* speaks for it */
    size_t job_number;         /* as given to past_runs_add */
    bool has_name;
    bool shares_job;  /* with other commands, so their grant says nothing of it */
    bool is_finished; /* it ended well, so its figures are what it needed */
    bool owns_needs;  /* they are not just its run's */
    const struct needs *needs;
    uint64_t started_unix_ns; /* 0 if unknown */
    uint64_t input_bytes;     /* may be VALUE_UNKNOWN, as may `cpu_ns` */
    uint64_t cpu_ns;
    uint64_t cpu_wait_ns;
    uint64_t storage_wait_ns;
    double granted_bytes; /* these two are 0 if unknown, or if it shares its job */
    double granted_cpus;
};

/* Start from {0}. It borrows the jobs' set. */
struct past_runs {
    struct past_run *items;
    size_t count;
    size_t capacity;
};

struct namesakes {
    const struct past_run *items;
    size_t count;
};

/* False without memory. */
bool past_runs_add(struct past_runs *runs, const struct job *job, size_t job_number);

/* Adds every job of the set, and sorts the runs by name. */
bool past_runs_of_set(struct past_runs *runs, const struct run_set *set);

/* Each orders runs by their kind, and gives 0 for those of one kind. The second is stricter: it
 * also tells users apart, and runs without a name by their whole command. */
typedef int past_run_order(const struct past_run *a, const struct past_run *b);
past_run_order past_run_compare_names;
past_run_order past_run_compare_work;

/* By kind, and then by date. */
void past_runs_sort(struct past_runs *runs, past_run_order *order);

/* Steps through the kinds of sorted runs; start `group` from {0}. */
bool past_runs_next(const struct past_runs *runs, past_run_order *order, struct namesakes *group);

void past_runs_free(struct past_runs *runs);

#endif
