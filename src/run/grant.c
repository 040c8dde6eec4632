#include "grant.h"

#include "environment.h"
#include "host_list.h"

#include "timem/base/clock.h"
#include "timem/base/cpuinfo.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"

#include <regex.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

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

/* In a heterogeneous job, the plain variables are the first component's. This is the end of the
 * names of this node's own; it is empty in any other job. */
struct component {
    char suffix[32];
};

static struct component find_component(char *const *environment)
{
    const char *node = environment_text(environment, "SLURMD_NODENAME");
    uint64_t count = count_of(environment, "SLURM_HET_SIZE");
    struct component own = {""};
    for (uint64_t i = 0; i < count; i++) {
        char name[64];
        snprintf(own.suffix, sizeof own.suffix, "_HET_GROUP_%u", (unsigned)i);
        snprintf(name, sizeof name, "SLURM_JOB_NODELIST%s", own.suffix);
        const char *hosts = environment_text(environment, name);
        if (node && hosts && host_list_has(hosts, node)) {
            return own;
        }
    }
    return count > 0 ? (struct component){"_OF_NO_COMPONENT"} : own;
}

struct variable {
    char name[64];
};

static struct variable variable_of(const char *name, const struct component *component)
{
    struct variable variable;
    snprintf(variable.name, sizeof variable.name, "%s%s", name, component->suffix);
    return variable;
}

static bool has_two_threads_a_core(char *const *environment)
{
    return environment_text(environment, "SLURM_THREADS_PER_CORE") || cpuinfo_has_smt();
}

/* Slurm hands out whole cores, or whole nodes, so a job may get more than it asked for and be
 * unable to ask for less. A step of a batch script overwrites the job's counts with its own, and
 * then only the hardware can show that. */
static uint64_t find_request_before_rounding(char *const *environment,
                                             const struct job_identity *job, uint64_t cpus)
{
    uint64_t tasks = least_by_node(environment, "SLURM_TASKS_PER_NODE");
    if (tasks > 0 && !environment_text(environment, "SLURM_NTASKS") &&
        !environment_text(environment, "SLURM_NTASKS_PER_NODE")) {
        tasks = 1;
    }
    uint64_t requested = tasks * u64_max(count_of(environment, "SLURM_CPUS_PER_TASK"), 1);
    if (requested == 0 || requested >= cpus) {
        return 0;
    }
    if (!job->step || !environment_text(environment, "ENVIRONMENT")) {
        return requested;
    }
    /* A site may keep a few cores for the system. */
    uint64_t online = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    bool is_whole_node = cpus <= online && cpus >= online - online / 8;
    return is_whole_node || (cpus <= 2 * requested && has_two_threads_a_core(environment))
               ? requested
               : 0;
}

/* A site may count cores instead, and then a task may use twice as many CPUs as it was granted.
 * With two ranks, that would look like a rank that is not bound. */
static bool counts_hyperthreads(char *const *environment, const struct allocation *granted)
{
    cpu_set_t set;
    if (!has_two_threads_a_core(environment) || sched_getaffinity(0, sizeof set, &set) != 0) {
        return false;
    }
    uint64_t allowed = (uint64_t)CPU_COUNT(&set);
    uint64_t cpus = (uint64_t)granted->cpus;
    return cpus > 1 && (allowed * granted->ranks == cpus || 2 * granted->requested_cpus == cpus ||
                        (allowed == cpus && granted->ranks != 2));
}

/* A job that was submitted from another inherits that one's memory variable. Slurm adds the job's
 * own after it. Shells lose that order, but the task's first environment keeps it. */
static enum memory_form find_last_form(char *const *environment, const char *const *names,
                                       const uint64_t *amounts)
{
    enum memory_form last = amounts[MEMORY_PER_CPU] > 0 ? MEMORY_PER_CPU : MEMORY_PER_GPU;
    uint64_t pid = below(environment_number(environment, "SLURM_TASK_PID"), INT32_MAX);
    FILE *file = pid > 0 ? fopen(procfs_path((pid_t)pid, "environ").text, "re") : NULL;
    char *entry = NULL;
    for (size_t size = 0; file && getdelim(&entry, &size, '\0', file) > 0;) {
        entry[strcspn(entry, "=")] = '\0';
        for (enum memory_form form = MEMORY_PER_NODE; form <= MEMORY_PER_GPU; form++) {
            last = amounts[form] > 0 && strcmp(entry, names[form]) == 0 ? form : last;
        }
    }
    free(entry);
    if (file) {
        fclose(file);
    }
    return last;
}

static void find_slurm_memory(char *const *environment, const struct component *component,
                              struct allocation *granted)
{
    static const char *const names[] = {[MEMORY_PER_NODE] = "SLURM_MEM_PER_NODE",
                                        [MEMORY_PER_CPU] = "SLURM_MEM_PER_CPU",
                                        [MEMORY_PER_GPU] = "SLURM_MEM_PER_GPU"};
    /* The hyperthreads that --threads-per-core=1 leaves out bring no memory. */
    bool has_half = count_of(environment, "SLURM_THREADS_PER_CORE") == 1 &&
                    2 * granted->requested_cpus == (uint64_t)granted->cpus;
    const uint64_t counts[] = {1, below((uint64_t)granted->cpus, COUNT_MAX) / (has_half ? 2 : 1),
                               granted->gpus};
    uint64_t amounts[ARRAY_LENGTH(names)];
    size_t found = 0;
    for (enum memory_form form = MEMORY_PER_NODE; form <= MEMORY_PER_GPU; form++) {
        amounts[form] = bytes_of(environment, variable_of(names[form], component).name);
        found += amounts[form] > 0;
        granted->memory_form = amounts[form] > 0 ? form : granted->memory_form;
    }
    if (found > 1) {
        granted->memory_form = find_last_form(environment, names, amounts);
    }
    granted->memory_bytes = amounts[granted->memory_form] * counts[granted->memory_form];
}

static void find_slurm_time(char *const *environment, struct allocation *granted)
{
    uint64_t start = environment_number(environment, "SLURM_JOB_START_TIME");
    uint64_t limit = below(u64_excess(environment_number(environment, "SLURM_JOB_END_TIME"), start),
                           SECONDS_MAX);
    granted->time_ns = limit * NS_PER_S;
    granted->before_ns = below(u64_excess(clock_unix_ns() / NS_PER_S, start), limit) * NS_PER_S;
}

/* Each option leaves its value, "[type:]count", in a variable. --gres leaves none. */
static void find_slurm_gpus(char *const *environment, struct allocation *granted)
{
    static const char *const variables[] = {[GPUS_PER_NODE] = "SLURM_GPUS_PER_NODE",
                                            [GPUS_PER_TASK] = "SLURM_GPUS_PER_TASK",
                                            [GPUS_PER_JOB] = "SLURM_GPUS"};
    granted->gpus = count_of(environment, "SLURM_GPUS_ON_NODE");
    granted->gpu_form = granted->gpus > 0 ? GPUS_AS_GRES : GPUS_PER_NODE;
    for (size_t i = 0; granted->gpu_form == GPUS_AS_GRES && i < ARRAY_LENGTH(variables); i++) {
        const char *value = environment_text(environment, variables[i]);
        char type[GRANT_NAME_SIZE + 1];
        granted->gpu_form = value ? (enum gpu_form)i : GPUS_AS_GRES;
        if (value && strchr(value, ':') && !strchr(value, ',')) {
            snprintf(type, sizeof type, "%.*s", (int)strcspn(value, ":"), value);
            allocation_set_name(granted->gpu_type, type);
        }
    }
}

/* A step may be too brief for any sample, or lie outside the recorded command. Slurm's copy of the
 * script is among the arguments of the job's shell. */
static bool script_starts_steps(char *const *environment)
{
    uint64_t pid = below(environment_number(environment, "SLURM_TASK_PID"), INT32_MAX);
    char words[4096];
    ssize_t size = fd_read_file(procfs_path((pid_t)pid, "cmdline").text, words, sizeof words);
    const char *name = size > 0 ? memmem(words, (size_t)size, "/slurm_script", 14) : NULL;
    while (name && name > words && name[-1]) {
        name--;
    }
    struct text script = {0};
    regex_t launch;
    bool found = false;
    if (name && text_reserve(&script, MIB) && fd_read_file(name, script.data, MIB) > 0 &&
        regcomp(&launch, "^[^#]*\\<(srun|mpirun|mpiexec)\\>",
                REG_EXTENDED | REG_NEWLINE | REG_NOSUB) == 0) {
        found = regexec(&launch, script.data, 0, NULL, 0) == 0;
        regfree(&launch);
    }
    text_free(&script);
    return found;
}

void grant_of_slurm(char *const *environment, const struct job_identity *job,
                    struct allocation *granted)
{
    uint64_t cpus = count_of(environment, "SLURM_CPUS_ON_NODE");
    struct component component = find_component(environment);
    uint64_t job_cpus =
        least_by_node(environment, variable_of("SLURM_JOB_CPUS_PER_NODE", &component).name);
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
    granted->requested_cpus =
        *component.suffix ? 0 : find_request_before_rounding(environment, job, cpus);
    granted->counts_hyperthreads = counts_hyperthreads(environment, granted);
    find_slurm_gpus(environment, granted);
    find_slurm_memory(environment, &component, granted);
    granted->has_components = *component.suffix;
    granted->nodes = count_of(environment, "SLURM_JOB_NUM_NODES");
    granted->tasks = count_of(environment, "SLURM_NTASKS");
    granted->node_tasks = count_of(environment, "SLURM_NTASKS_PER_NODE");
    granted->task_cpus = count_of(environment, "SLURM_CPUS_PER_TASK");
    granted->has_gpu_cpus = count_of(environment, "SLURM_CPUS_PER_GPU") > 0;
    granted->has_gpu_tasks = count_of(environment, "SLURM_NTASKS_PER_GPU") > 0;
    granted->starts_steps = !job->step && !job->launcher &&
                            (granted->nodes > 1 || granted->tasks > 1) &&
                            script_starts_steps(environment);
    find_slurm_time(environment, granted);
}

/* These schedulers have no count of their own, and set this for the job. */
static uint64_t count_visible_gpus(char *const *environment)
{
    const char *list = environment_text(environment, "CUDA_VISIBLE_DEVICES");
    return list && *list != '-' && strcmp(list, "NoDevFiles") != 0 ? count_items(list, ',') : 0;
}

/* How many different lines there are. */
static uint64_t count_hosts(const char *lines)
{
    uint64_t count = 0;
    for (const char *line = lines, *end; (end = strchr(line, '\n')); line = end + 1) {
        const char *first = lines;
        while (strncmp(first, line, (size_t)(end - line) + 1) != 0) {
            first = strchr(first, '\n') + 1;
        }
        count += first == line;
    }
    return count;
}

void grant_of_pbs(char *const *environment, const struct job_identity *job,
                  struct allocation *granted)
{
    (void)job;
    granted->cpus = (double)count_of(environment, "PBS_NUM_PPN"); /* Torque */
    /* The file has a line for each MPI process. NCPUS is `ompthreads`, which is the chunk's `ncpus`
     * unless it was given, so it is clear only with one line. */
    const char *path = environment_text(environment, "PBS_NODEFILE");
    char hosts[4096];
    ssize_t size = path ? fd_read_file(path, hosts, sizeof hosts) : 0;
    if (granted->cpus == 0 && (!path || (size > 0 && count_items(hosts, '\n') == 1))) {
        granted->cpus = (double)count_of(environment, "NCPUS");
    }
    granted->nodes = size > 0 && (size_t)size + 1 < sizeof hosts ? count_hosts(hosts) : 0;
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
        granted->nodes++;
        granted->cpus += is_here ? (double)below(slots, COUNT_MAX) : 0;
    }
    granted->gpus = count_visible_gpus(environment);
}

void grant_of_grid_engine(char *const *environment, const struct job_identity *job,
                          struct allocation *granted)
{
    (void)job;
    allocation_set_name(granted->parallel_environment, environment_text(environment, "PE"));
    granted->nodes = count_of(environment, "NHOSTS");
    if (granted->nodes <= 1) {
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
