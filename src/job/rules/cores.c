/* Findings from the sets of hardware events. */
#include "rule.h"

#include "timem/job/core_use.h"

#include <math.h>
#include <string.h>

/* The least user time, as a share of the wall time, for the cores to be what the job waited for. */
#define COMPUTING_SHARE 0.5

/* Scalar arithmetic as a share of all instructions. An interpreter stays well below it. */
#define HEAVY_ARITHMETIC_SHARE 0.15

static bool computes(const struct facts *facts)
{
    double wall_ns = (double)facts->needs.wall_ns;
    uint64_t user_ns = facts->run->totals.values[METRIC_USER_NS];
    return wall_ns >= RUN_MIN_NS && user_ns != VALUE_UNKNOWN &&
           (double)user_ns >= COMPUTING_SHARE * wall_ns;
}

bool check_memory_bound(const struct facts *facts, struct finding *finding)
{
    struct core_use use = core_use_of(facts->run, &facts->run->totals);
    double share = core_use_share(&use, SET_MEMORY_STALLS, SET_CYCLES);
    double stalls = use.totals[SET_MEMORY_STALLS];
    double misses = use.totals[SET_CACHE_MISSES];
    if (!computes(facts) || !(share >= THRESHOLD(memory_bound, waiting_above)) || isnan(misses) ||
        core_use_waits_for_caches(&use)) {
        return false;
    }
    text_printf(&finding->text, "Memory-bound: the CPU waited for memory in %.0f%% of its cycles",
                100 * share);
    if (facts->is_rank && facts->allocation.ranks != 1) {
        text_add(&finding->remedy, "Fewer ranks on each node may be as fast, since they share its "
                                   "memory's bandwidth. ");
    } else if (facts->cpu_ns > 2 * facts->needs.wall_ns) {
        text_add(&finding->remedy, "Fewer CPUs may be as fast, since they share the memory's "
                                   "bandwidth. ");
    }
    text_add(&finding->remedy, "In the code, go through arrays in the order in which they are "
                               "stored, and in blocks that fit the cache");
    finding_note(finding, "memory_stall_cycles", u64_of_real(stalls));
    finding_note(finding, "core_cycles", u64_of_real(use.totals[SET_CYCLES]));
    finding_note(finding, "last_cache_misses", u64_of_real(misses));
    return true;
}

bool check_scalar_code(const struct facts *facts, struct finding *finding)
{
    struct core_use use = core_use_of(facts->run, &facts->run->totals);
    double vector_share = core_use_vector_share(&use);
    if (!computes(facts) || !(vector_share < THRESHOLD(scalar_code, vector_below)) ||
        !(core_use_share(&use, SET_SCALAR, SET_INSTRUCTIONS) >= HEAVY_ARITHMETIC_SHARE)) {
        return false;
    }
    text_printf(&finding->text,
                "Scalar code: the job does heavy arithmetic, and %.0f%% of those instructions "
                "handle one number at a time",
                100 * (1 - vector_share));
    const char *cpu = json_get_text(facts->run->header, "event_sets_cpu");
    text_printf(&finding->remedy,
                "Compile on this kind of node with -O3 %s, or link a tuned BLAS such as OpenBLAS",
                cpu && (strstr(cpu, "Arm") || strstr(cpu, "A64FX")) ? "-mcpu=native"
                                                                    : "-march=native");
    finding_note(finding, "scalar_instructions", u64_of_real(use.totals[SET_SCALAR]));
    finding_note(finding, "vector_instructions", u64_of_real(use.totals[SET_VECTOR]));
    finding_note(finding, "core_instructions", u64_of_real(use.totals[SET_INSTRUCTIONS]));
    return true;
}
