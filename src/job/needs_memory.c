/* The bounds on a run's memory. */
#include "needs_parts.h"

#include "timem/model/added_columns.h"

/* The smallest of any machine: a recording does not tell its own. */
#define PAGE_BYTES 4096

/* A cgroup in which other processes held less than this is taken for the job's own. */
#define OWN_CGROUP_BYTES (UINT64_C(64) << 20)

static uint64_t named_total(const struct run_view *run, const char *name)
{
    size_t index = layout_find(&run->layout, name);
    return index == LAYOUT_NONE ? 0 : needs_bounded(run->totals.values[index]);
}

static uint64_t faulted_bytes(const struct run_view *run)
{
    return u64_min(needs_total(run, METRIC_MINOR_FAULTS), NEEDS_AMOUNT_MAX / PAGE_BYTES) *
           PAGE_BYTES;
}

static bool has_own_cgroup(const struct run_view *run)
{
    return json_as_u64(needs_cgroup_item(run, "others_bytes")) < OWN_CGROUP_BYTES &&
           !job_is_rank(&run->job);
}

/* The largest process, less what it is known to have counted twice or as page cache. */
static uint64_t guess_low(const struct needs *needs, const struct run_view *run)
{
    uint64_t pss = u64_max(needs_amount(json_get(run->summary, "pss"), "low_bytes"),
                           needs_total(run, METRIC_PSS_BYTES));
    uint64_t overcount = pss > 0 ? u64_excess(needs_total(run, METRIC_RSS_BYTES), pss) : 0;
    uint64_t largest = u64_excess(needs_total(run, METRIC_PEAK_RSS_BYTES), overcount);
    return u64_excess(u64_max(pss, largest), needs->mapped_file_bytes);
}

/* For a recording that has no bounds of its own: it was cut off, or an earlier timem made it. */
static void guess_bounds(struct needs *needs, const struct run_view *run)
{
    uint64_t rss = u64_max(
        u64_max(needs_total(run, METRIC_RSS_BYTES), needs_total(run, METRIC_PEAK_RSS_BYTES)),
        needs_amount(json_get(run->summary, "usage"), "rss_high_bytes"));
    uint64_t pss = needs_amount(json_get(run->summary, "pss"), "high_bytes");
    /* That bound left out the pages that forked processes copied, each with a fault. */
    if (pss > 0 && needs_total(run, METRIC_PROCESSES) > 1) {
        pss = u64_max(pss, u64_min(rss, faulted_bytes(run)));
    }
    uint64_t least = named_total(run, COLUMN_LEAST_NEEDED);
    needs->memory_low_bytes = least > 0 ? least : guess_low(needs, run);
    needs->memory_high_bytes =
        (pss > 0 ? pss : rss) + needs->hugetlb_bytes + needs->page_table_bytes;
    needs->memory_possible_bytes = needs_total(run, METRIC_PROCESSES) != 1 ? faulted_bytes(run) : 0;
    needs->tmpfs_bytes = needs_amount(json_get(run->summary, "cgroup"), "tmpfs_growth_bytes");
    needs->tmpfs_use = TMPFS_MAY_BE_COUNTED;
}

static void take_bounds(struct needs *needs, const struct run_view *run, const cJSON *memory)
{
    needs->memory_low_bytes = needs_amount(memory, "low_bytes");
    needs->memory_high_bytes = needs_amount(memory, "high_bytes");
    needs->memory_possible_bytes = needs_amount(memory, "possible_bytes");
    needs->unseen_bytes = needs_amount(memory, "unseen_bytes");
    needs->shmem_bytes = needs_amount(memory, "shmem_bytes");
    /* Without --pss it is the whole node's figure. */
    needs->lazy_bytes = needs_amount(
        needs->basis == BASIS_PSS ? json_get(run->summary, "pss") : memory, "lazy_bytes");
    needs->tmpfs_bytes = needs_amount(memory, "unmapped_tmpfs_bytes");
    needs->tmpfs_use = has_own_cgroup(run) ? TMPFS_COUNTED : TMPFS_LEFT_OUT;
    if (has_own_cgroup(run)) {
        needs->memory_high_bytes = u64_max(needs->memory_high_bytes + needs->tmpfs_bytes,
                                           needs_amount(memory, "cgroup_high_bytes"));
    }
}

void needs_find_memory(struct needs *needs, const struct run_view *run)
{
    const cJSON *usage = json_get(run->summary, "usage");
    const cJSON *pss = json_get(run->summary, "pss");
    const cJSON *memory = json_get(usage, "memory");
    needs->basis = needs_amount(pss, "high_bytes") > 0      ? BASIS_PSS
                   : needs_total(run, METRIC_RSS_BYTES) > 0 ? BASIS_RSS
                                                            : BASIS_LARGEST_PROCESS;
    needs->hugetlb_bytes = named_total(run, COLUMN_HUGETLB);
    needs->page_table_bytes = named_total(run, COLUMN_PAGE_TABLES);
    needs->mapped_file_bytes = needs_amount(pss, "file_bytes") > 0
                                   ? needs_amount(pss, "file_bytes")
                                   : needs_amount(usage, "mapped_file_bytes");
    if (memory) {
        take_bounds(needs, run, memory);
    } else {
        guess_bounds(needs, run);
    }
    needs->memory_high_bytes =
        u64_min(u64_max(needs->memory_high_bytes, needs->memory_low_bytes), NEEDS_AMOUNT_MAX);
}

/* A script may carry on after one of its steps was killed, and the victims may have come and gone
 * between two samples. So a kill in the cgroup is the job's unless the job ended well and can only
 * have had a small part in it. */
void needs_find_oom(struct needs *needs, const struct run_view *run)
{
    uint64_t kills = needs_oom_kills(run);
    uint64_t limit = needs_bounded(json_as_u64(needs_cgroup_item(run, "memory_limit_bytes")));
    uint64_t reach = u64_max(needs->memory_high_bytes, needs->memory_possible_bytes);
    bool took_part = limit > 0 && reach >= (has_own_cgroup(run) ? limit / 8 : limit / 2);
    if (kills != VALUE_UNKNOWN && kills > 0 && (needs->cut_short != CUT_SHORT_NO || took_part)) {
        needs->cut_short = CUT_SHORT_OOM;
        needs->exceeded_limit_bytes = limit;
    }
}
