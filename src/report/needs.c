#include "timem/report/needs.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

#define FEW_SAMPLES 5
#define STARVED_MIN_NS (100 * NS_PER_MS)

static uint64_t bounded(uint64_t value)
{
    return value <= NEEDS_AMOUNT_MAX ? value : 0;
}

static uint64_t amount(const cJSON *object, const char *key)
{
    return bounded(json_get_u64(object, key));
}

static uint64_t total(const struct run_view *run, enum metric_id id)
{
    return bounded(run->totals.values[id]);
}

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

/* A kill in the cgroup is taken for the job's if the job ended badly, or itself came near the
 * limit: a script may carry on after one of its steps was killed. */
static void find_oom(struct needs *needs, const struct run_view *run)
{
    uint64_t kills = needs_oom_kills(run);
    uint64_t limit = bounded(json_as_u64(needs_cgroup_item(run, "memory_limit_bytes")));
    bool came_near = limit > 0 && needs->memory_high_bytes >= limit - limit / 10;
    if (kills != VALUE_UNKNOWN && kills > 0 && (needs->cut_short != CUT_SHORT_NO || came_near)) {
        needs->cut_short = CUT_SHORT_OOM;
        needs->exceeded_limit_bytes = limit;
    }
}

static void find_memory(struct needs *needs, const struct run_view *run)
{
    const cJSON *pss = json_get(run->summary, "pss");
    uint64_t sampled = total(run, METRIC_RSS_BYTES);
    uint64_t high = amount(pss, "high_bytes");
    if (high > 0) {
        needs->basis = BASIS_PSS;
    } else {
        high = u64_max(sampled, amount(json_get(run->summary, "usage"), "rss_high_bytes"));
        needs->basis = sampled > 0 ? BASIS_RSS : BASIS_LARGEST_PROCESS;
    }
    needs->memory_low_bytes =
        u64_max(total(run, METRIC_PEAK_RSS_BYTES),
                u64_max(amount(pss, "low_bytes"), total(run, METRIC_PSS_BYTES)));
    needs->memory_high_bytes = u64_max(high, needs->memory_low_bytes);
    needs->mapped_file_bytes = amount(json_get(run->summary, "usage"), "mapped_file_bytes");
    needs->tmpfs_bytes = amount(json_get(run->summary, "cgroup"), "tmpfs_growth_bytes");
}

static void find_cpus(struct needs *needs, const struct run_view *run)
{
    const cJSON *usage = json_get(run->summary, "usage");
    needs->cpus = amount(usage, "busy_cpus");
    needs->cpus_from_mean = needs->cpus == 0 || needs->basis == BASIS_LARGEST_PROCESS;
    if (needs->cpus == 0 && needs->wall_ns > 0 &&
        run->totals.values[METRIC_USER_NS] != VALUE_UNKNOWN) {
        uint64_t cpu_ns = total(run, METRIC_USER_NS) + total(run, METRIC_SYSTEM_NS);
        needs->cpus = 1 + cpu_ns / (needs->wall_ns + needs->wall_ns / 10);
    }
    /* CPU time is counted in steps, which can make a short run look busier than is possible. */
    uint64_t online = amount(json_get(run->header, "machine"), "cpus");
    needs->cpus = online > 0 ? u64_min(needs->cpus, online) : needs->cpus;
    needs->starved =
        total(run, METRIC_RUNQUEUE_WAIT_NS) > u64_max(needs->wall_ns / 4, STARVED_MIN_NS);
}

struct needs needs_of_run(const struct run_view *run)
{
    struct needs needs = {
        .wall_ns = total(run, METRIC_T_NS),
        .windowed = run->is_window,
        .cut_short = find_cut_short(run),
        .few_samples = json_get_u64(json_get(run->summary, "quality"), "samples") < FEW_SAMPLES};
    find_memory(&needs, run);
    find_cpus(&needs, run);
    find_oom(&needs, run);
    return needs;
}

void needs_cover(struct needs *needs, const struct needs *other)
{
    if (other->memory_high_bytes > needs->memory_high_bytes) {
        needs->basis = other->basis;
    }
    if (other->cpus > needs->cpus) {
        needs->cpus_from_mean = other->cpus_from_mean;
    }
    needs->memory_low_bytes = u64_max(needs->memory_low_bytes, other->memory_low_bytes);
    needs->memory_high_bytes = u64_max(needs->memory_high_bytes, other->memory_high_bytes);
    needs->exceeded_limit_bytes = u64_max(needs->exceeded_limit_bytes, other->exceeded_limit_bytes);
    needs->tmpfs_bytes = u64_max(needs->tmpfs_bytes, other->tmpfs_bytes);
    needs->mapped_file_bytes = u64_max(needs->mapped_file_bytes, other->mapped_file_bytes);
    needs->cpus = u64_max(needs->cpus, other->cpus);
    needs->wall_ns = u64_max(needs->wall_ns, other->wall_ns);
    needs->cut_short = other->cut_short > needs->cut_short ? other->cut_short : needs->cut_short;
    needs->windowed |= other->windowed;
    needs->starved |= other->starved;
    needs->few_samples |= other->few_samples;
}
