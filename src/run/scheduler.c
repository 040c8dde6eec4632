#include "scheduler.h"

#include "environment.h"
#include "grant.h"
#include "launcher.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/model/sample.h"

#include <inttypes.h>
#include <string.h>

/* The names of a scheduler's variables. The first row that has its `id` and `required` counts. */
struct scheduler {
    const char *syntax; /* the name of its words for a request, if there are any */
    const char *id;
    const char *required;
    const char *attempt;    /* may be unset in the first */
    uint64_t first_attempt; /* the number from which `attempt` counts */
    const char *step;
    const char *array_id; /* none: the tasks of an array share `id`, so the task is added to it */
    const char *array_task;
    const char *no_task; /* the value of `array_task` outside an array */
    const char *name;
    const char *account;
    const char *partition;
    grant_reader *grant;

    /* For what no variable holds. */
    void (*complete)(struct job_identity *job, struct scheduler_strings *strings);
};

/* The task is in brackets in the id, "7[3].server"; the array is "7[].server". */
static void complete_pbs(struct job_identity *job, struct scheduler_strings *strings)
{
    const char *open = strchr(job->id, '[');
    const char *close = open ? strchr(open, ']') : NULL;
    if (close && close > open + 1) {
        text_printf(&strings->array_id, "%.*s%s", (int)(open + 1 - job->id), job->id, close);
        text_add_bytes(&strings->array_task, open + 1, (size_t)(close - open - 1));
        job->array_id = strings->array_id.data;
        job->array_task = strings->array_task.data;
    }
}

static void complete_condor(struct job_identity *job, struct scheduler_strings *strings)
{
    struct text ad = {0};
    uint64_t cluster;
    uint64_t process;
    bool found = grant_read_condor_ad(job->id, &ad) &&
                 fd_find_value(ad.data, "ClusterId =", &cluster) &&
                 fd_find_value(ad.data, "ProcId =", &process);
    if (found && !fd_find_value(ad.data, "NumJobStarts =", &job->attempt)) {
        job->attempt = VALUE_UNKNOWN;
    }
    text_free(&ad);
    if (found) {
        text_printf(&strings->array_id, "%" PRIu64, cluster);
        text_printf(&strings->array_task, "%" PRIu64, process);
        text_printf(&strings->id, "%" PRIu64 ".%" PRIu64, cluster, process);
    }
    job->id = strings->id.data;
    job->array_id = strings->array_id.data;
    job->array_task = strings->array_task.data;
}

static const struct scheduler schedulers[] = {
    {"slurm", .id = "SLURM_JOB_ID", .attempt = "SLURM_RESTART_COUNT", .step = "SLURM_STEP_ID",
     .array_id = "SLURM_ARRAY_JOB_ID", .array_task = "SLURM_ARRAY_TASK_ID",
     .name = "SLURM_JOB_NAME", .account = "SLURM_JOB_ACCOUNT", .partition = "SLURM_JOB_PARTITION",
     .grant = grant_of_slurm},
    {"pbs", .id = "PBS_JOBID", .step = "PALS_APID", .name = "PBS_JOBNAME", .account = "PBS_ACCOUNT",
     .partition = "PBS_QUEUE", .grant = grant_of_pbs, .complete = complete_pbs},
    {"lsf", .id = "LSB_JOBID", .step = "FLUX_JOB_ID", .array_task = "LSB_JOBINDEX", .no_task = "0",
     .name = "LSB_JOBNAME", .account = "LSB_PROJECT_NAME", .partition = "LSB_QUEUE",
     .grant = grant_of_lsf},
    /* Inside `flux batch`, ids start again and can repeat those of another batch. */
    {"flux", .id = "FLUX_ENCLOSING_ID", .array_task = "FLUX_JOB_ID"},
    {"flux", .id = "FLUX_JOB_ID"},
    /* Grid Engine. Other programs set JOB_ID too. */
    {"sge", .id = "JOB_ID", .required = "SGE_TASK_ID", .array_task = "SGE_TASK_ID",
     .no_task = "undefined", .name = "JOB_NAME", .account = "SGE_ACCOUNT", .partition = "QUEUE",
     .grant = grant_of_grid_engine},
    {"htcondor", .id = "_CONDOR_JOB_AD", .grant = grant_of_condor, .complete = complete_condor},
    {.id = "OAR_JOB_ID",
     .name = "OAR_JOB_NAME",
     .account = "OAR_PROJECT_NAME",
     .grant = grant_of_oar},
    /* Fujitsu's TCS */
    {.id = "PJM_SUBJOBID", .name = "PJM_JOBNAME"},
    {.id = "AWS_BATCH_JOB_ID",
     .attempt = "AWS_BATCH_JOB_ATTEMPT",
     .first_attempt = 1,
     .partition = "AWS_BATCH_JQ_NAME"},
    {.id = "PALS_APID"},
};

/* Outside any job, the first row serves, and finds its variables unset. */
static const struct scheduler *find_scheduler(char *const *environment)
{
    for (const struct scheduler *row = schedulers; row < schedulers + ARRAY_LENGTH(schedulers);
         row++) {
        if (environment_text(environment, row->id) &&
            (!row->required || environment_text(environment, row->required))) {
            return row;
        }
    }
    return schedulers;
}

/* PBS and Flux do not tell a job its attempt, and LSF and Grid Engine tell only that it is not the
 * first, which gives no number. */
static uint64_t find_attempt(char *const *environment, const struct scheduler *scheduler)
{
    if (!scheduler->attempt || !environment_text(environment, scheduler->id)) {
        return VALUE_UNKNOWN;
    }
    if (!environment_text(environment, scheduler->attempt)) {
        return 0;
    }
    uint64_t count = environment_number(environment, scheduler->attempt);
    return count == VALUE_UNKNOWN ? count : u64_excess(count, scheduler->first_attempt);
}

void scheduler_detect(char *const *environment, struct job_identity *job,
                      struct scheduler_strings *strings)
{
    const struct scheduler *scheduler = find_scheduler(environment);
    const char *task = environment_text(environment, scheduler->array_task);
    job->id = environment_text(environment, scheduler->id);
    job->attempt = find_attempt(environment, scheduler);
    job->step = environment_text(environment, scheduler->step);
    job->name = environment_text(environment, scheduler->name);
    job->account = environment_text(environment, scheduler->account);
    job->partition = environment_text(environment, scheduler->partition);
    job->array_id = environment_text(environment, scheduler->array_id);
    job->array_task = task && scheduler->no_task && !strcmp(task, scheduler->no_task) ? NULL : task;
    if (job->array_task && !scheduler->array_id) {
        text_printf(&strings->id, "%s.%s", job->id, job->array_task);
        job->array_id = job->id;
        job->id = strings->id.data;
    }
    if (scheduler->complete) {
        scheduler->complete(job, strings);
    }
}

struct allocation scheduler_find_grant(char *const *environment, const struct job_identity *job)
{
    const struct scheduler *scheduler = find_scheduler(environment);
    struct allocation granted = {.ranks = launcher_count_node_ranks(environment, job)};
    if (scheduler->syntax && environment_text(environment, scheduler->id)) {
        allocation_set_name(granted.scheduler, scheduler->syntax);
    }
    if (scheduler->grant) {
        scheduler->grant(environment, job, &granted);
    }
    return granted;
}

void scheduler_strings_free(struct scheduler_strings *strings)
{
    text_free(&strings->id);
    text_free(&strings->array_id);
    text_free(&strings->array_task);
}
