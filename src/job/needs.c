#include "needs_parts.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/attachment.h"
#include "timem/model/devices.h"

#include <string.h>

#define FEW_SAMPLES 5

/* What a launcher uses itself stays below these, and a quarter of a CPU. */
#define LAUNCHER_START_NS (200 * NS_PER_MS)
#define LAUNCHER_BYTES (UINT64_C(192) << 20)

const cJSON *needs_cgroup_item(const struct run_view *run, const char *key)
{
    const cJSON *item = json_get(json_get(run->summary, "cgroup"), key);
    return item ? item : json_get(json_get(run->header, "cgroup"), key);
}

uint64_t needs_oom_kills(const struct run_view *run)
{
    uint64_t kills = run->totals.values[METRIC_CGROUP_OOM_KILLS];
    return kills != VALUE_UNKNOWN ? kills
                                  : json_get_u64(json_get(run->summary, "cgroup"), "oom_kills");
}

static enum cut_short find_cut_short(const struct run_view *run)
{
    const cJSON *received = json_get(run->summary, "signals");
    /* A job that is told to end may write a checkpoint and exit with 0. */
    if (run->ending.signal != 0 || json_get(received, "TERM") || json_get(received, "XCPU")) {
        return CUT_SHORT_SIGNAL;
    }
    if (!run->ending.is_complete) {
        return CUT_SHORT_INCOMPLETE;
    }
    return run->ending.code > 0 ? CUT_SHORT_FAILED : CUT_SHORT_NO;
}

static const struct launcher_program *launcher_named(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    const struct launcher_program *program =
        path ? launcher_program_find(slash ? slash + 1 : path) : NULL;
    return program && program->example ? program : NULL;
}

/* For a run that was too short to sample, was cut off, or was recorded by an earlier timem. */
static const struct launcher_program *guess_launcher(const struct needs *needs,
                                                     const struct run_view *run)
{
    const cJSON *largest = json_get(json_get(run->summary, "usage"), "largest_process");
    const struct launcher_program *command = launcher_named(
        cJSON_GetStringValue(cJSON_GetArrayItem(json_get(run->header, "command"), 0)));
    if (command && (command->kind == LAUNCHER_STEP || command->kind == LAUNCHER_BATCH)) {
        return command;
    }
    bool was_watched = json_get(json_get(run->summary, "usage"), "memory");
    const struct launcher_program *found =
        command || was_watched ? command : launcher_named(json_get_text(largest, "name"));
    bool did_little =
        needs_bounded(sample_cpu_ns(&run->totals)) < needs->wall_ns / 4 + LAUNCHER_START_NS &&
        needs_total(run, METRIC_PEAK_RSS_BYTES) < LAUNCHER_BYTES;
    return found && found->kind != LAUNCHER_MPI && did_little ? found : NULL;
}

/* A job step is the point of a script even if it is a small part of it. ssh and the like also serve
 * to fetch the input. */
static void find_launcher(struct needs *needs, const struct run_view *run)
{
    const cJSON *usage = json_get(run->summary, "usage");
    const cJSON *seen = json_get(usage, "launcher");
    const struct launcher_program *sure =
        needs->local_tasks > 0 && needs->local_tasks < needs->tasks
            ? launcher_named(json_get_text(json_get(usage, "mpi"), "name"))
            : guess_launcher(needs, run);
    needs->launcher = sure ? sure : launcher_named(json_get_text(seen, "name"));
    needs->launcher_ns = sure ? needs->wall_ns : needs_amount(seen, "t_ns");
    needs->is_launcher_only =
        needs->launcher &&
        needs->launcher_ns >= needs->wall_ns / (needs->launcher->kind == LAUNCHER_STEP ? 10 : 2);
}

struct needs needs_of_run(const struct run_view *run)
{
    struct needs needs = {
        .wall_ns = needs_total(run, METRIC_T_NS),
        .windowed = run->is_window,
        .is_attached = attachment_is_in(run->header),
        .overlooks_gpus = gpus_were_overlooked(run->header),
        .cut_short = find_cut_short(run),
        .few_samples = json_get_u64(json_get(run->summary, "quality"), "samples") < FEW_SAMPLES};
    needs_find_memory(&needs, run);
    needs_find_oom(&needs, run);
    needs_find_cpus(&needs, run);
    needs_find_shortage(&needs, run);
    find_launcher(&needs, run);
    return needs;
}

static void raise_to(uint64_t *amount, uint64_t other)
{
    *amount = u64_max(*amount, other);
}

void needs_cover(struct needs *needs, const struct needs *other)
{
    if (other->memory_high_bytes > needs->memory_high_bytes) {
        needs->basis = other->basis;
    }
    if (other->cpus > needs->cpus) {
        needs->cpus_from_mean = other->cpus_from_mean;
    }
    if (other->tmpfs_bytes > needs->tmpfs_bytes) {
        needs->tmpfs_use = other->tmpfs_use;
    }
    if (other->launcher && !needs->is_launcher_only) {
        needs->launcher = other->launcher;
        needs->launcher_ns = other->launcher_ns;
        needs->is_launcher_only = other->is_launcher_only;
    }
    shape_cover(&needs->shape, &other->shape);
    memory_demand_cover(&needs->memory, &other->memory);
    raise_to(&needs->memory_low_bytes, other->memory_low_bytes);
    raise_to(&needs->memory_high_bytes, other->memory_high_bytes);
    raise_to(&needs->memory_possible_bytes, other->memory_possible_bytes);
    raise_to(&needs->unseen_bytes, other->unseen_bytes);
    raise_to(&needs->exceeded_limit_bytes, other->exceeded_limit_bytes);
    raise_to(&needs->hugetlb_bytes, other->hugetlb_bytes);
    raise_to(&needs->page_table_bytes, other->page_table_bytes);
    raise_to(&needs->shmem_bytes, other->shmem_bytes);
    raise_to(&needs->tmpfs_bytes, other->tmpfs_bytes);
    raise_to(&needs->mapped_file_bytes, other->mapped_file_bytes);
    raise_to(&needs->lazy_bytes, other->lazy_bytes);
    raise_to(&needs->cpus, other->cpus);
    raise_to(&needs->too_few_cpus, other->too_few_cpus);
    raise_to(&needs->tasks, other->tasks);
    raise_to(&needs->local_tasks, other->local_tasks);
    raise_to(&needs->gpus, other->gpus);
    raise_to(&needs->gpu_memory_bytes, other->gpu_memory_bytes);
    raise_to(&needs->wall_ns, other->wall_ns);
    needs->cut_short = other->cut_short > needs->cut_short ? other->cut_short : needs->cut_short;
    needs->windowed |= other->windowed;
    needs->is_attached |= other->is_attached;
    needs->knows_gpus |= other->knows_gpus;
    needs->overlooks_gpus |= other->overlooks_gpus;
    needs->may_have_bursts |= other->may_have_bursts;
    needs->starved |= other->starved;
    needs->few_samples |= other->few_samples;
}
