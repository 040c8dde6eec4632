#include "budget.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

/* The most that all ranks' rings should take on a node. Clusters often set no limit, but rings are
 * memory that the job lacks. */
#define NODE_BYTES_WANTED ((uint64_t)32 << 20)

/* Stands for an unlimited `ulimit -l`, and is safe to add and multiply. */
#define LIMIT_BYTES_MAX ((uint64_t)1 << 40)

static uint64_t ranks_on_node(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                        "PALS_LOCAL_SIZE", "LOCAL_WORLD_SIZE",
                                        "SLURM_STEP_TASKS_PER_NODE"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        const char *value = getenv(names[i]);
        uint64_t ranks;
        if (value && number_scan_u64(&value, &ranks) && ranks > 0) {
            return ranks;
        }
    }
    return 1;
}

/* Before Linux 5.4, each ring beyond the pool is charged for all the user's rings beyond it, which
 * uses up any limit within a few rings. */
static bool limit_is_reliable(void)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "5.4") >= 0;
}

static uint64_t raise_limit(void)
{
    struct rlimit limit = {0};
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur < limit.rlim_max) {
        /* The command is already forked, and keeps the limit that it was given. */
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_MEMLOCK, &limit);
    }
    if (limit.rlim_cur >= LIMIT_BYTES_MAX) {
        return LIMIT_BYTES_MAX;
    }
    return limit_is_reliable() ? limit.rlim_cur : 0;
}

struct budget budget_find(size_t own_cpus, size_t other_cpus)
{
    int64_t kib_per_cpu = 0;
    perf_read_setting("mlock_kb", &kib_per_cpu);
    uint64_t per_cpu = (uint64_t)kib_per_cpu * 1024;
    uint64_t ranks = ranks_on_node();
    return (struct budget){
        .page_bytes = (uint64_t)sysconf(_SC_PAGESIZE),
        .pool_bytes = u64_min(per_cpu * own_cpus, per_cpu * (own_cpus + other_cpus) / ranks),
        .limit_bytes = raise_limit(),
        .ranks = ranks,
    };
}

static uint64_t part_of(uint64_t bytes, const struct perf_ring_needs *needs)
{
    return bytes * needs->percent / 100;
}

uint64_t budget_allowance(const struct budget *budget, const struct perf_ring_needs *needs)
{
    return part_of(budget->limit_bytes, needs);
}

uint64_t budget_charged(void)
{
    char status[4096];
    uint64_t kib;
    fd_read_file("/proc/self/status", status, sizeof status);
    return fd_find_value(status, "VmPin:", &kib) ? kib * 1024 : 0;
}

static size_t least_of(const struct budget *budget, const struct perf_ring_needs *needs)
{
    return u64_max(needs->least_bytes, budget->page_bytes);
}

static uint64_t cost_of(const struct budget *budget, size_t ring_bytes, size_t rings)
{
    return ring_bytes ? (ring_bytes + budget->page_bytes) * rings : 0;
}

/* Halves `size` until so many rings cost no more than `bytes`, or it is the least. */
static size_t fit(const struct budget *budget, size_t size, size_t least, size_t rings,
                  uint64_t bytes)
{
    while (size > least && cost_of(budget, size, rings) > bytes) {
        size /= 2;
    }
    return size;
}

struct ring_plan budget_plan(const struct budget *budget, const struct perf_ring_needs *needs,
                             size_t own_cpus, size_t other_cpus)
{
    const size_t least = least_of(budget, needs);
    const size_t wanted = u64_max(needs->wanted_bytes, least);
    const size_t decent = u64_min(wanted, u64_max(4 * needs->least_bytes, least));
    const size_t cpus = own_cpus + other_cpus;
    const uint64_t certain = part_of(u64_max(budget->limit_bytes, budget->pool_bytes), needs);
    /* Count on only a quarter of the pool, to leave room for ranks that we do not know of. */
    const uint64_t room = part_of(budget->limit_bytes + budget->pool_bytes / 4, needs);
    const uint64_t modest = NODE_BYTES_WANTED / budget->ranks;

    size_t other = 0;
    if (cost_of(budget, least, cpus) <= certain) {
        other = fit(budget, decent, least, cpus, u64_min(room, modest) / 2);
    }
    bool is_even = needs->is_broadcast && other > 0;
    size_t rings = is_even ? cpus : own_cpus;
    size_t own = fit(budget, wanted, decent, rings, modest);
    own = fit(budget, own, least, rings, u64_excess(room, cost_of(budget, other, cpus - rings)));
    return (struct ring_plan){own, is_even ? own : u64_min(other, own)};
}

bool budget_shrink(const struct budget *budget, const struct perf_ring_needs *needs,
                   struct ring_plan *plan)
{
    if (plan->own_bytes <= least_of(budget, needs)) {
        return false;
    }
    plan->own_bytes /= 2;
    plan->other_bytes = u64_min(plan->other_bytes, plan->own_bytes);
    return true;
}
