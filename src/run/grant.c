#include "grant.h"

#include "environment.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"

#include <string.h>
#include <sys/utsname.h>

#define MIB (UINT64_C(1) << 20)

/* Far above anything real, and low enough that products cannot overflow. */
#define COUNT_MAX (UINT64_C(1) << 16)
#define MIB_MAX (UINT64_C(1) << 27)

/* Slurm ends a job that has no limit after a year. */
#define SECONDS_MAX (UINT64_C(365) * 24 * 3600)

static uint64_t below(uint64_t number, uint64_t limit)
{
    return number < limit ? number : 0;
}

static uint64_t count_of(char *const *environment, const char *name)
{
    return below(environment_number(environment, name), COUNT_MAX);
}

static uint64_t bytes_of(char *const *environment, const char *name)
{
    return below(environment_number(environment, name), MIB_MAX) * MIB;
}

static uint64_t ns_of(char *const *environment, const char *name)
{
    return below(environment_number(environment, name), SECONDS_MAX) * NS_PER_S;
}

static uint64_t count_items(const char *list, char separator)
{
    uint64_t count = 0;
    for (const char *at = list; at && *at; count++) {
        at = strchr(at, separator);
        at = at ? at + 1 : NULL;
    }
    return count;
}

/* The lowest count in a list by node, such as "72(x2),36"; 0 without one. */
static uint64_t least_by_node(char *const *environment, const char *name)
{
    uint64_t least = UINT64_MAX;
    uint64_t count;
    for (const char *at = environment_text(environment, name);
         at && number_scan_u64(&at, &count);) {
        least = u64_min(least, count);
        at = strchr(at, ',');
        at = at ? at + 1 : NULL;
    }
    return below(least, COUNT_MAX);
}

static bool are_slurm_tasks(char *const *environment, const struct job_identity *job)
{
    return environment_number(environment, "SLURM_STEP_NUM_TASKS") == job->size;
}

static uint64_t count_slurm_ranks(char *const *environment, const struct job_identity *job)
{
    bool are_tasks = are_slurm_tasks(environment, job);
    if (are_tasks && environment_text(environment, "SLURM_GTIDS")) {
        return count_items(environment_text(environment, "SLURM_GTIDS"), ',');
    }
    if (are_tasks && count_of(environment, "SLURM_STEP_TASKS_PER_NODE") > 0) {
        return count_of(environment, "SLURM_STEP_TASKS_PER_NODE");
    }
    return count_of(environment, "SLURM_JOB_NUM_NODES") == 1 ? below(job->size, COUNT_MAX) : 0;
}

/* Where a core counts as two CPUs, a task that asked for one gets both, and cannot ask for less. */
static uint64_t find_request_before_rounding(char *const *environment, uint64_t cpus)
{
    uint64_t tasks = least_by_node(environment, "SLURM_TASKS_PER_NODE");
    if (tasks > 0 && !environment_text(environment, "SLURM_NTASKS") &&
        !environment_text(environment, "SLURM_NTASKS_PER_NODE")) {
        tasks = 1;
    }
    uint64_t requested = tasks * u64_max(count_of(environment, "SLURM_CPUS_PER_TASK"), 1);
    char smt[4];
    return requested < cpus && cpus <= 2 * requested &&
                   fd_read_file("/sys/devices/system/cpu/smt/active", smt, sizeof smt) > 0 &&
                   smt[0] == '1'
               ? requested
               : 0;
}

static void find_slurm_time(char *const *environment, struct allocation *granted)
{
    uint64_t start = environment_number(environment, "SLURM_JOB_START_TIME");
    uint64_t limit = below(u64_excess(environment_number(environment, "SLURM_JOB_END_TIME"), start),
                           SECONDS_MAX);
    granted->time_ns = limit * NS_PER_S;
    granted->before_ns = below(u64_excess(clock_unix_ns() / NS_PER_S, start), limit) * NS_PER_S;
}

void grant_of_slurm(char *const *environment, const struct job_identity *job,
                    struct allocation *granted)
{
    uint64_t cpus = count_of(environment, "SLURM_CPUS_ON_NODE");
    uint64_t job_cpus = least_by_node(environment, "SLURM_JOB_CPUS_PER_NODE");
    /* salloc's shell stays on the login node. */
    if (cpus == 0 && job_cpus > 0) {
        return;
    }
    granted->ranks = granted->ranks ? granted->ranks : count_slurm_ranks(environment, job);
    cpus = cpus ? cpus : count_of(environment, "SLURM_CPUS_PER_TASK") * granted->ranks;
    /* mpirun's ranks are in the step of its daemon, which may have asked for one task's CPUs. */
    bool is_mpirun = job->launcher && !are_slurm_tasks(environment, job) &&
                     (!strcmp(job->launcher, "openmpi") || !strcmp(job->launcher, "mpich"));
    cpus = is_mpirun ? u64_max(cpus, job_cpus) : cpus;
    uint64_t step_nodes = count_of(environment, "SLURM_STEP_NUM_NODES");
    granted->is_part = job->step && !is_mpirun &&
                       (cpus < job_cpus ||
                        (step_nodes && step_nodes < count_of(environment, "SLURM_JOB_NUM_NODES")));
    granted->cpus = (double)cpus;
    granted->requested_cpus = find_request_before_rounding(environment, cpus);
    granted->gpus = count_of(environment, "SLURM_GPUS_ON_NODE");
    granted->memory_bytes = bytes_of(environment, "SLURM_MEM_PER_NODE");
    if (granted->memory_bytes == 0) {
        granted->memory_bytes = bytes_of(environment, "SLURM_MEM_PER_CPU") * below(cpus, COUNT_MAX);
    }
    if (granted->memory_bytes == 0) {
        granted->memory_bytes = bytes_of(environment, "SLURM_MEM_PER_GPU") * granted->gpus;
    }
    find_slurm_time(environment, granted);
}

/* These schedulers have no count of their own, and set this for the job. */
static uint64_t count_visible_gpus(char *const *environment)
{
    const char *list = environment_text(environment, "CUDA_VISIBLE_DEVICES");
    return list && *list != '-' && strcmp(list, "NoDevFiles") != 0 ? count_items(list, ',') : 0;
}

void grant_of_pbs(char *const *environment, const struct job_identity *job,
                  struct allocation *granted)
{
    (void)job;
    granted->cpus = (double)count_of(environment, "PBS_NUM_PPN"); /* Torque */
    /* PBS's NCPUS is for the chunk or for each process in it, so it is clear only with one. */
    const char *path = environment_text(environment, "PBS_NODEFILE");
    char hosts[1024];
    if (granted->cpus == 0 &&
        (!path || (fd_read_file(path, hosts, sizeof hosts) > 0 && count_items(hosts, '\n') == 1))) {
        granted->cpus = (double)count_of(environment, "NCPUS");
    }
    granted->gpus = count_visible_gpus(environment);
    granted->time_ns = ns_of(environment, "PBS_WALLTIME");
}

/* The list is "host1 2 host2 4". */
void grant_of_lsf(char *const *environment, const struct job_identity *job,
                  struct allocation *granted)
{
    (void)job;
    struct utsname system;
    uname(&system);
    size_t length = strcspn(system.nodename, ".");
    uint64_t slots;
    for (const char *at = environment_text(environment, "LSB_MCPU_HOSTS"); at;) {
        at += strspn(at, " ");
        bool is_here = strcspn(at, ". ") == length && strncmp(at, system.nodename, length) == 0;
        at += strcspn(at, " ");
        if (!number_scan_u64(&at, &slots)) {
            break;
        }
        granted->cpus += is_here ? (double)below(slots, COUNT_MAX) : 0;
    }
    granted->gpus = count_visible_gpus(environment);
}

void grant_of_grid_engine(char *const *environment, const struct job_identity *job,
                          struct allocation *granted)
{
    (void)job;
    if (count_of(environment, "NHOSTS") <= 1) {
        granted->cpus = (double)count_of(environment, "NSLOTS");
    }
    granted->gpus = count_visible_gpus(environment);
}

void grant_of_condor(char *const *environment, const struct job_identity *job,
                     struct allocation *granted)
{
    (void)job;
    struct text ad = {0};
    uint64_t value;
    if (grant_read_condor_ad(environment_text(environment, "_CONDOR_JOB_AD"), &ad)) {
        if (fd_find_value(ad.data, "CpusProvisioned =", &value)) {
            granted->cpus = (double)below(value, COUNT_MAX);
        }
        if (fd_find_value(ad.data, "MemoryProvisioned =", &value)) {
            granted->memory_bytes = below(value, MIB_MAX) * MIB;
        }
    }
    text_free(&ad);
    granted->gpus = count_visible_gpus(environment);
}

bool grant_read_condor_ad(const char *path, struct text *ad)
{
    return text_reserve(ad, MIB) && fd_read_file(path, ad->data, MIB) > 0;
}

void grant_of_oar(char *const *environment, const struct job_identity *job,
                  struct allocation *granted)
{
    (void)job;
    granted->time_ns = ns_of(environment, "OAR_JOB_WALLTIME_SECONDS");
}
