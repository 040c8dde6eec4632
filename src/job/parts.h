/* The stages in which runs are grouped and a job is built. Those that return bool give false
 * without memory. */
#ifndef TIMEM_JOB_PARTS_H
#define TIMEM_JOB_PARTS_H

#include "timem/base/array.h"
#include "timem/job/job.h"
#include "timem/model/amount.h"

static inline uint64_t sum_or_unknown(uint64_t a, uint64_t b)
{
    return a > VALUE_UNKNOWN - b ? VALUE_UNKNOWN : a + b;
}

/* A step may be told of only its part of the job's grant. */
static inline bool allocation_is_wider(const struct allocation *a, const struct allocation *b)
{
    return a->is_part != b->is_part             ? b->is_part
           : a->memory_bytes != b->memory_bytes ? a->memory_bytes > b->memory_bytes
                                                : a->cpus > b->cpus;
}

static inline uint64_t run_end_unix_ns(const struct job_run *run)
{
    return run->from_unix_ns + run->facts.needs.wall_ns;
}

/* A launch that is looked at alone has no timem around it. */
static inline bool job_counts_run(const struct job *job, const struct job_run *run)
{
    return run->standing == STANDING_COUNTED || job->row.launches.count == 1;
}

/* For run_set_group: gives each run the columns that later runs brought. */
bool run_set_widen(struct run_set *set);

/* For run_set_group: marks the runs that a timem around them has counted, and sets `outer[i]` to
 * that timem's run, or NULL. It sorts `runs`; `outer` is in their new order. */
bool nesting_find(struct job_run **runs, size_t count, const struct job_run **outer);

/* The highest sum of `amounts`, one for each launch, over the launches that ran at one time. */
bool launches_find_peak(struct launches launches, const uint64_t *amounts, uint64_t *peak);

/* Fills `spreads`, `shares` and the view's totals. The row must have its counts and wall time. */
bool job_find_totals(struct job *job);

/* Fills `nodes` and the row's peak, and raises `needs` to what the fullest node needed. */
bool job_find_nodes(struct job *job, struct needs *needs);

/* The facts of a job of several launches are gathered from each launch as a job of its own. */
struct step_sums;
struct step_sums *step_sums_create(size_t launch_count);
void step_sums_add(struct step_sums *sums, struct job *job, const struct job *step);

/* Completes the job's facts, once it has its totals and nodes. Release the sums with free(). */
bool step_sums_finish(const struct step_sums *sums, struct job *job);

#endif
