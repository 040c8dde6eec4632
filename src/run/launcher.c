#include "launcher.h"

#include "timem/base/number.h"
#include "timem/model/sample.h"

#include <stdlib.h>

struct launcher {
    const char *name;
    const char *rank;
    const char *size;
    const char *required;
};

/* Slurm comes last: under mpirun inside sbatch, every rank inherits SLURM_PROCID=0. A batch script
 * has that too, but no step. */
static const struct launcher launchers[] = {
    {"openmpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", NULL},
    {"pals", "PALS_RANKID", "PMI_SIZE", NULL},
    {"flux", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", NULL},
    {"jsrun", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", NULL},
    {"mpich", "PMI_RANK", "PMI_SIZE", NULL},
    {"pmix", "PMIX_RANK", NULL, NULL},
    {"slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_ID"},
};

static const char *const job_ids[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID",
                                      "PALS_APID"};

static const char *variable(const char *name)
{
    const char *value = name ? getenv(name) : NULL;
    return value && *value ? value : NULL;
}

static uint64_t number_in(const char *name)
{
    const char *value = variable(name);
    uint64_t number;
    return value && number_parse_u64(value, &number) ? number : VALUE_UNKNOWN;
}

struct job launcher_detect(void)
{
    struct job job = {.step = variable("SLURM_STEP_ID"),
                      .array_id = variable("SLURM_ARRAY_JOB_ID"),
                      .array_task = variable("SLURM_ARRAY_TASK_ID"),
                      .size = 1};
    for (size_t i = 0; !job.id && i < ARRAY_LENGTH(job_ids); i++) {
        job.id = variable(job_ids[i]);
    }
    for (size_t i = 0; !job.launcher && i < ARRAY_LENGTH(launchers); i++) {
        const struct launcher *launcher = &launchers[i];
        uint64_t rank = number_in(launcher->rank);
        if (rank != VALUE_UNKNOWN && (!launcher->required || variable(launcher->required))) {
            job.launcher = launcher->name;
            job.rank = rank;
            job.size = number_in(launcher->size);
        }
    }
    /* srun --mpi=pmix: PMIx gives the rank, and Slurm, which agrees on it, the size. */
    if (job.size == VALUE_UNKNOWN && job.step && number_in("SLURM_PROCID") == job.rank) {
        job.size = number_in("SLURM_STEP_NUM_TASKS");
    }
    if (job.size <= job.rank) {
        job.size = VALUE_UNKNOWN;
    }
    return job;
}
