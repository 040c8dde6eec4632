#include "launcher.h"

#include "environment.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"
#include "timem/model/sample.h"

#include <string.h>
#include <unistd.h>

/* A launcher's name, and those of its variables. */
struct launcher {
    const char *name;
    const char *rank;
    const char *size;
    const char *node_size;
    const char *required;
    const char *launch;
    uint64_t first_rank;
    bool has_no_step; /* the scheduler's step is its daemons', and differs between nodes */
};

/* Schedulers come last: under mpirun inside sbatch, every rank inherits SLURM_PROCID=0. A batch
 * script has that too, but no step. */
static const struct launcher launchers[] = {
    {"openmpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
     .launch = "PMIX_NAMESPACE", .has_no_step = true},
    /* On a Cray, Flux sets PALS_RANKID too, but not the size that goes with it. */
    {"flux", "FLUX_TASK_RANK", .size = "FLUX_JOB_SIZE"},
    {"pals", "PALS_RANKID", "PMI_SIZE", .node_size = "PALS_LOCAL_SIZE"},
    {"aprun", "ALPS_APP_PE", .launch = "ALPS_APP_ID"},
    {"jsrun", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", .node_size = "JSM_NAMESPACE_LOCAL_SIZE"},
    {"mpich", "PMI_RANK", "PMI_SIZE", .node_size = "MPI_LOCALNRANKS"},
    {"mvapich", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE",
     .node_size = "MV2_COMM_WORLD_LOCAL_SIZE"},
    {"pmix", .rank = "PMIX_RANK"},
    {"slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", .required = "SLURM_STEP_ID"},
    {"htcondor", "_CONDOR_PROCNO", .size = "_CONDOR_NPROCS", .required = "_CONDOR_NPROCS"},
    {"blaunch", "LSF_PM_TASKID", .first_rank = 1},
};

/* It runs inside any of the others, one on each node. DeepSpeed sets the same variables. */
static const struct launcher torchrun = {"torchrun",
                                         "RANK",
                                         "WORLD_SIZE",
                                         "LOCAL_WORLD_SIZE",
                                         .required = "LOCAL_RANK",
                                         .launch = "TORCHELASTIC_RUN_ID"};

static bool take_rank(char *const *environment, const struct launcher *launcher,
                      struct job_identity *job)
{
    uint64_t rank = environment_number(environment, launcher->rank);
    if (rank == VALUE_UNKNOWN || rank < launcher->first_rank ||
        (launcher->required && !environment_text(environment, launcher->required))) {
        return false;
    }
    job->launcher = launcher->name;
    job->launch = environment_text(environment, launcher->launch);
    job->rank = rank - launcher->first_rank;
    job->size = environment_number(environment, launcher->size);
    job->step = launcher->has_no_step ? NULL : job->step;
    return true;
}

/* Batch scripts export RANK and WORLD_SIZE too, and then every task inherits the same rank. So the
 * variables count only with a sign that they were set further in: more ranks, or torchrun's id. */
static bool is_further_in(const struct job_identity *inner, const struct job_identity *outer)
{
    if (inner->size == VALUE_UNKNOWN || inner->rank >= inner->size) {
        return false;
    }
    bool is_no_clue = outer->size == VALUE_UNKNOWN || outer->size == inner->size;
    return is_no_clue ? inner->launch != NULL : inner->size > outer->size;
}

/* The shell of `srun --pty` has a rank, which the commands typed there inherit. A later srun passes
 * SLURM_PTY_PORT on, but its tasks have no terminal. */
static bool is_typed_at_pty(char *const *environment, const struct job_identity *job)
{
    bool is_tasks_rank = job->launcher && job->rank == 0 && job->size > 1 && !job->launch &&
                         job->size == environment_number(environment, "SLURM_STEP_NUM_TASKS") &&
                         launcher_count_node_ranks(environment, job) == 0;
    if (!is_tasks_rank || !environment_text(environment, "SLURM_PTY_PORT")) {
        return false;
    }
    uint64_t task = environment_number(environment, "SLURM_TASK_PID");
    char input[64];
    return task > INT32_MAX ||
           (task != (uint64_t)getpid() &&
            fd_read_link(procfs_path((pid_t)task, "fd/0").text, input, sizeof input) > 0 &&
            strncmp(input, "/dev/pts/", strlen("/dev/pts/")) == 0);
}

void launcher_detect(char *const *environment, struct job_identity *job)
{
    job->rank = 0;
    job->size = 1;
    for (size_t i = 0; i < ARRAY_LENGTH(launchers); i++) {
        if (take_rank(environment, &launchers[i], job)) {
            break;
        }
    }
    /* srun --mpi=pmix: PMIx gives the rank, and Slurm, which agrees on it, the size. */
    if (job->size == VALUE_UNKNOWN &&
        environment_number(environment, "SLURM_PROCID") == job->rank &&
        environment_text(environment, "SLURM_STEP_ID")) {
        job->size = environment_number(environment, "SLURM_STEP_NUM_TASKS");
    }
    if (job->size <= job->rank) {
        job->size = VALUE_UNKNOWN;
    }
    if (is_typed_at_pty(environment, job)) {
        job->launcher = NULL;
        job->size = 1;
    }
    struct job_identity inner = *job;
    if (take_rank(environment, &torchrun, &inner) && is_further_in(&inner, job)) {
        *job = inner;
    }
}

uint64_t launcher_count_node_ranks(char *const *environment, const struct job_identity *job)
{
    if (!job_identity_is_rank(job)) {
        return 1;
    }
    const struct launcher *launcher = &torchrun;
    for (size_t i = 0; i < ARRAY_LENGTH(launchers); i++) {
        launcher = strcmp(launchers[i].name, job->launcher) == 0 ? &launchers[i] : launcher;
    }
    uint64_t count = environment_number(environment, launcher->node_size);
    return count <= job->size && count != VALUE_UNKNOWN ? count : 0;
}
