/* Each scheduler's words for a request. To add a system, write its printer and give it a row. */
#include "timem/base/number.h"
#include "timem/job/request.h"

#include <inttypes.h>
#include <strings.h>

#define MIB (UINT64_C(1) << 20)
#define U PRIu64

/* A printer puts a space, or a newline, before each option. */

static uint64_t node_cpus(const struct request *request)
{
    return request->node_tasks * request->cpus;
}

static uint64_t cpu_memory_bytes(const struct request *request)
{
    return u64_divide_up(request->task_memory_bytes, request->cpus);
}

/* All these systems count in 1024s. */
static void print_size(struct text *out, const char *option, uint64_t bytes, const char *mib_unit,
                       const char *gib_unit)
{
    uint64_t mib = u64_divide_up(bytes, MIB);
    text_printf(out, "%s%" U "%s", option, mib % 1024 ? mib : mib / 1024,
                mib % 1024 ? mib_unit : gib_unit);
}

static void print_clock(struct text *out, const char *option, uint64_t time_s)
{
    text_printf(out, "%s%02" U ":%02" U ":00", option, time_s / 3600, time_s / 60 % 60);
}

/* Where memory is counted by the CPU, a change of either changes the other. */
static unsigned tie_memory_to_cpus(const struct request *request, unsigned parts)
{
    unsigned both = REQUEST_CPUS | (request->memory_bytes > 0 ? REQUEST_MEMORY : 0);
    return parts & both ? parts | both : parts;
}

static void print_slurm_cpus(struct text *out, const struct request *request)
{
    const struct allocation *granted = &request->granted;
    uint64_t gpus = request->gpus > 0 ? request->gpus : granted->gpus;
    uint64_t split = request->counts_cpus_as_tasks ? request->cpus : 1;
    text_printf(out, " --nodes=%" U, request->nodes);
    /* A script's own count for each node would hold beside a new --ntasks. */
    if ((request->tasks > 1 && !granted->has_gpu_tasks) || granted->node_tasks > 0) {
        text_printf(out, " --ntasks-per-node=%" U, request->node_tasks * split);
    }
    text_printf(out, " --ntasks=%" U, request->tasks * split);
    if (granted->has_gpu_cpus && gpus > 0) {
        text_printf(out, " --cpus-per-gpu=%" U, u64_divide_up(node_cpus(request), gpus));
    } else if (!request->counts_cpus_as_tasks) {
        text_printf(out, " --cpus-per-task=%" U, request->cpus);
    }
    text_add(out, request->wants_cores ? " --threads-per-core=1" : "");
}

static void print_slurm_gpus(struct text *out, const struct request *request)
{
    const struct {
        const char *option;
        uint64_t count;
    } forms[] = {
        [GPUS_PER_NODE] = {"gpus-per-node=", request->gpus},
        [GPUS_PER_TASK] = {"gpus-per-task=", u64_divide_up(request->gpus, request->node_tasks)},
        [GPUS_PER_JOB] = {"gpus=", request->gpus * request->nodes},
        [GPUS_AS_GRES] = {"gres=gpu:", request->gpus}};
    const struct allocation *granted = &request->granted;
    text_printf(out, " --%s%s%s%" U, forms[granted->gpu_form].option, granted->gpu_type,
                *granted->gpu_type ? ":" : "", forms[granted->gpu_form].count);
}

static void print_slurm(struct text *out, const struct request *request, unsigned parts)
{
    enum memory_form form = request->granted.memory_form;
    if (request->granted.has_gpu_cpus && request->gpus > 0 &&
        parts & (REQUEST_CPUS | REQUEST_GPUS)) {
        parts |= REQUEST_CPUS | REQUEST_GPUS;
    }
    parts = form == MEMORY_PER_CPU ? tie_memory_to_cpus(request, parts) : parts;
    if (form == MEMORY_PER_GPU && request->gpus > 0 && request->memory_bytes > 0 &&
        parts & (REQUEST_MEMORY | REQUEST_GPUS)) {
        print_size(out, " --mem-per-gpu=", u64_divide_up(request->memory_bytes, request->gpus), "M",
                   "G");
        parts |= REQUEST_GPUS;
    } else if (parts & REQUEST_MEMORY && form == MEMORY_PER_CPU) {
        print_size(out, " --mem-per-cpu=", cpu_memory_bytes(request), "M", "G");
    } else if (parts & REQUEST_MEMORY) {
        print_size(out, " --mem=", request->memory_bytes, "M", "G");
    }
    if (parts & REQUEST_CPUS) {
        print_slurm_cpus(out, request);
    }
    if (parts & REQUEST_GPUS) {
        print_slurm_gpus(out, request);
    }
    if (parts & REQUEST_TIME) {
        uint64_t days = request->time_s / 86400;
        text_printf(out, days > 0 ? " --time=%" U "-" : " --time=", days);
        print_clock(out, "", request->time_s % 86400);
    }
}

/* A `select` replaces the script's whole, so it is never given in part. A chunk is a node. */
static void print_pbs(struct text *out, const struct request *request, unsigned parts)
{
    if (parts & ~(unsigned)REQUEST_TIME) {
        text_printf(out, " -l select=%" U ":ncpus=%" U, request->nodes, node_cpus(request));
        if (request->memory_bytes > 0) {
            print_size(out, ":mem=", request->memory_bytes, "mb", "gb");
        }
        if (request->gpus > 0) {
            text_printf(out, ":ngpus=%" U, request->gpus);
        }
        if (request->tasks > 1) {
            text_printf(out, ":mpiprocs=%" U ":ompthreads=%" U, request->node_tasks, request->cpus);
        }
        text_add(out, request->nodes > 1 ? " -l place=scatter" : "");
    }
    if (parts & REQUEST_TIME) {
        print_clock(out, " -l walltime=", request->time_s);
    }
}

/* -R replaces the script's whole. mpirun starts a rank for each of -n, so ranks with threads get
 * their cores from `affinity`. Without a unit, a size would be in the site's. */
static void print_lsf(struct text *out, const struct request *request, unsigned parts)
{
    if (parts & (REQUEST_CPUS | REQUEST_MEMORY)) {
        uint64_t mib = request->memory_bytes / MIB;
        text_printf(out, " -n %" U " -R \"span[",
                    request->tasks > 1 ? request->tasks : request->cpus);
        text_printf(out, request->nodes > 1 ? "ptile=%" U "]" : "hosts=1]", request->node_tasks);
        if (request->tasks > 1 && request->cpus > 1) {
            text_printf(out, " affinity[core(%" U ")]", request->cpus);
        }
        text_printf(out, mib > 0 ? " rusage[mem=%" U "MB]\" -M %" U "MB" : "\"", mib, mib);
    }
    if (parts & REQUEST_TIME) {
        text_printf(out, " -W %" U ":%02" U, request->time_s / 3600, request->time_s / 60 % 60);
    }
    if (parts & REQUEST_GPUS) {
        text_printf(out, " -gpu \"num=%" U "\"", request->gpus);
    }
}

/* Memory is for each slot. It is not h_vmem, which limits address space: many programs reserve far
 * more of that than they use. A site names its own parallel environments, and may have none. */
static void print_grid_engine(struct text *out, const struct request *request, unsigned parts)
{
    const char *own = request->granted.parallel_environment;
    uint64_t slots = request->tasks * request->cpus;
    parts = tie_memory_to_cpus(request, parts);
    if (parts & REQUEST_CPUS && (slots > 1 || *own)) {
        text_printf(out, " -pe %s %" U, *own ? own : request->nodes > 1 ? "mpi" : "smp", slots);
    }
    if (parts & REQUEST_TIME) {
        print_clock(out, " -l h_rt=", request->time_s);
    }
    if (parts & REQUEST_MEMORY) {
        print_size(out, " -l mem_free=", cpu_memory_bytes(request), "M", "G");
    }
    if (parts & REQUEST_GPUS) {
        text_printf(out, " -l gpu=%" U, request->gpus);
    }
}

static void print_flux(struct text *out, const struct request *request, unsigned parts)
{
    if (parts & REQUEST_CPUS) {
        if (request->tasks > 1) {
            text_printf(out, " -N%" U, request->nodes);
        }
        text_printf(out, " -n%" U " -c%" U, request->tasks, request->cpus);
    }
    if (parts & REQUEST_GPUS) {
        text_printf(out, " -g%" U, u64_divide_up(request->gpus, request->node_tasks));
    }
    if (parts & REQUEST_TIME) {
        text_printf(out, " -t %" U "m", request->time_s / 60);
    }
}

/* Lines for the submit file, where the last of each name before `queue` counts. */
static void print_htcondor(struct text *out, const struct request *request, unsigned parts)
{
    if (parts & REQUEST_CPUS) {
        if (request->nodes > 1) {
            text_printf(out, "\nmachine_count = %" U, request->nodes);
        }
        text_printf(out, "\nrequest_cpus = %" U, node_cpus(request));
    }
    if (parts & REQUEST_MEMORY) {
        print_size(out, "\nrequest_memory = ", request->memory_bytes, "MB", "GB");
    }
    if (parts & REQUEST_GPUS) {
        text_printf(out, "\nrequest_gpus = %" U, request->gpus);
    }
    if (parts & REQUEST_TIME) {
        text_printf(out, "\nallowed_execute_duration = %" U, request->time_s);
    }
}

const struct syntax syntaxes[] = {
    {"slurm", print_slurm, "--time", .step_command = "srun",
     .task_cpus = "--cpus-per-task=", .bind_cores = "--cpu-bind=cores",
     .gpu_for_each = "--gpus-per-task=1", .end_on_failure = "--kill-on-bad-exit"},
    {"pbs", print_pbs, .time_option = "walltime"},
    {"lsf", print_lsf, .time_option = "-W"},
    {"sge", print_grid_engine, .time_option = "h_rt"},
    {"flux", print_flux, "-t", .step_command = "flux run", .task_cpus = "-c",
     .bind_cores = "-o cpu-affinity=per-task", .gpu_for_each = "-g1 -o gpu-affinity=per-task",
     .end_on_failure = "-o exit-on-error", .has_no_memory = true},
    {"htcondor", print_htcondor, .time_option = "allowed_execute_duration"},
    {0}};

static const struct syntax *chosen;

const struct syntax *syntax_find(const char *name)
{
    for (const struct syntax *syntax = syntaxes; name && syntax->name; syntax++) {
        if (strcasecmp(name, syntax->name) == 0) {
            return syntax;
        }
    }
    return NULL;
}

void syntax_choose(const struct syntax *syntax)
{
    chosen = syntax;
}

const struct syntax *syntax_of(const struct needs *needs)
{
    const struct syntax *own = chosen ? chosen : syntax_find(needs->shape.granted.scheduler);
    return own ? own : syntaxes;
}
