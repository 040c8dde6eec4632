/* How a job lay on its nodes, and the form of its grant: what a request has to repeat. */
#ifndef TIMEM_SHAPE_H
#define TIMEM_SHAPE_H

#include "timem/model/run_view.h"

/* Amounts are 0 where nothing is known. */
struct shape {
    uint64_t nodes;           /* on which it ran */
    uint64_t node_ranks;      /* on the fullest */
    uint64_t launched_tasks;  /* ranks that need a task each, which torchrun's workers do not */
    uint64_t rank_bytes;      /* the memory of the largest rank */
    uint64_t step_rank_bytes; /* what to request for a rank of a step with only part of the grant */
    uint64_t wide_task_cpus;  /* for a task of a step that has few tasks, with CPUs of their own */
    uint64_t before_ns;       /* of the time limit, what passed before the first recording */
    struct allocation granted; /* the most of each amount */
    bool has_workers;          /* torchrun's */
    bool is_one_rank;          /* the needs are those of one rank of several */
    bool has_steps;            /* some step or rank was recorded */
    bool was_resumed;          /* a later attempt ran to the end */
    bool ran_out_of_time;
    bool is_stalled;
};

struct facts;
struct needs;
struct job;

/* Once the run's other facts are known. */
struct shape shape_of_run(const struct facts *facts);

/* For the ranks of one launch, once the job has its nodes. */
void shape_count_nodes(struct needs *needs, const struct job *job);

/* Raises `shape`, which starts from {0}, so that it also covers `other`. */
void shape_cover(struct shape *shape, const struct shape *other);

#endif
