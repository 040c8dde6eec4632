/* What a run was granted: the header's `allocation`. */
#ifndef TIMEM_ALLOCATION_H
#define TIMEM_ALLOCATION_H

#include "timem/model/job_identity.h"

enum grantor {
    GRANTOR_NONE,
    GRANTOR_CGROUP, /* the limits of a container or a service, which others may share */
    GRANTOR_SCHEDULER
};

/* What the memory was asked for by. Slurm refuses a request in two forms. */
enum memory_form {
    MEMORY_PER_NODE,
    MEMORY_PER_CPU,
    MEMORY_PER_GPU
};

/* Likewise: a request in another form would not override the script's. */
enum gpu_form {
    GPUS_PER_NODE,
    GPUS_PER_TASK,
    GPUS_PER_JOB,
    GPUS_AS_GRES
};

#define GRANT_NAME_SIZE 32

/* Amounts are 0, and names empty, where nothing is known. */
struct allocation {
    enum grantor grantor;
    char scheduler[GRANT_NAME_SIZE];            /* as --for names it */
    char parallel_environment[GRANT_NAME_SIZE]; /* Grid Engine's */
    enum memory_form memory_form;
    enum gpu_form gpu_form;
    char gpu_type[GRANT_NAME_SIZE];

    /* Of the job; in a step, all but the first are the step's. */
    uint64_t nodes;
    uint64_t tasks;
    uint64_t node_tasks; /* only if that was asked for */
    uint64_t task_cpus;
    bool has_gpu_cpus;   /* its CPUs were asked for by the GPU */
    bool has_gpu_tasks;  /* or its tasks were */
    bool starts_steps;   /* its batch script names srun or mpirun; looked for only outside a step */
    bool has_components; /* Slurm's heterogeneous job, whose parts have different grants */

    /* On this node, for `ranks` ranks together. A quota can give part of a CPU. */
    double cpus;
    uint64_t memory_bytes;
    uint64_t gpus;
    uint64_t ranks;
    uint64_t requested_cpus; /* only where the scheduler rounded the request up to cores or nodes */
    bool counts_hyperthreads; /* two of these CPUs are one core */
    bool is_part;             /* a step that has only some of its job's CPUs */

    uint64_t time_ns;   /* the job's limit */
    uint64_t before_ns; /* how much of that limit had passed when the run started */
};

/* Leaves `out` as it is unless the name fits, and needs no quotes in a shell. */
void allocation_set_name(char out[GRANT_NAME_SIZE], const char *name);

void allocation_describe(const struct allocation *allocation, cJSON *header);

/* Reads the header's `allocation`. An old header has none, and gets what allocation_complete finds.
 */
struct allocation allocation_decode(const cJSON *header, const struct job_identity *job);

/* Fills in the limits that the header's `cgroup` and `machine` show. */
void allocation_complete(struct allocation *allocation, const cJSON *header,
                         const struct job_identity *job);

#endif
