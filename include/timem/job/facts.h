/* All that the rules behind the findings may ask about a run, or about a job of several ranks. */
#ifndef TIMEM_FACTS_H
#define TIMEM_FACTS_H

#include "timem/job/efficiency.h"
#include "timem/job/gpu_facts.h"
#include "timem/job/request.h"
#include "timem/model/activity.h"
#include "timem/model/placement.h"

/* Whose options bind the ranks to CPUs. */
enum binder {
    BINDER_SCHEDULER,
    BINDER_OPEN_MPI,
    BINDER_HYDRA
};

/* From --profile. */
struct work {
    uint64_t samples;
    uint64_t sampled_ns;
    uint64_t mpi_ns;
    uint64_t openmp_ns;
    bool is_whole; /* of a run: the samples stand for most of its user time */
};

/* A plain value, so that a job can keep one for each rank. What is not known is zero. */
struct facts {
    const struct run_view *run; /* NULL for a job, and in the facts that it keeps of its ranks */
    struct needs needs;
    struct allocation allocation; /* for a job, that of its largest node */
    struct efficiency efficiency;
    uint64_t cpu_ns;        /* may be VALUE_UNKNOWN */
    uint64_t cpu_before_ns; /* of a run, before timem attached */
    uint64_t cpu_wait_ns;   /* in the run queue */
    uint64_t others_cpu_ns; /* of the other commands of its batch job, while it ran */
    uint64_t storage_bytes;
    uint64_t wakeups;
    struct activity activity; /* for a job: the ranks' longest times, and their mean storage wait */
    uint64_t omp_threads;     /* OMP_NUM_THREADS */
    bool has_all_memory;      /* of its node */
    struct work work;
    struct gpu_facts gpus;
    bool has_terminal;
    bool records_waits;

    /* Of a run. */
    struct ending ending;
    int outside_signal;  /* timem received it too, and it killed the command or asks it to end */
    const char *blocked; /* who waited for what in the last quiet spell, printable; or NULL */
    bool is_rank;
    uint64_t rank;
    const char *host; /* borrowed; may be NULL */
    uint64_t started_unix_ns;
    struct placement placement;
    uint64_t node_cpus;
    enum binder binder;

    /* Of a job. */
    const struct facts *const *ranks; /* borrowed, by rising rank */
    size_t rank_count;
    uint64_t missing_ranks;

    /* Of a job of several launches, which has no `ranks`. */
    size_t launch_count;

    /* Of the runs of one name, for which nothing else is set. */
    const struct change *change;
};

/* What is too large for each run to hold goes in `store`. Without memory, that part is unknown. */
struct facts facts_of_run(const struct run_view *run, struct tally *store);

/* `needs` are those of the whole job: memory for a node, and CPUs for a rank. */
struct facts facts_of_job(const struct facts *const *ranks, size_t count, uint64_t missing,
                          const struct needs *needs);

/* For a rank whose launcher did not say how many share its node, once they have been counted. */
void facts_set_node_ranks(struct facts *facts, uint64_t count);

#endif
