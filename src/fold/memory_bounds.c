#include "memory_bounds.h"

#include "timem/model/added_columns.h"
#include "timem/model/amount.h"

/* With less than this in mapped files and lazily freed pages, a process's RSS counts as private. */
#define DOUBTFUL_BYTES_MAX (UINT64_C(32) << 20)

#define ENOUGH_SAMPLES 3

/* The peak of a process may have passed between samples. It counts as private unless the job was
 * seen to have much else in its RSS, and only as far as page faults and the cgroup bear it out. */
static uint64_t find_low(const uint64_t *highest, const cJSON *summary)
{
    const cJSON *totals = json_get(summary, "totals");
    uint64_t doubtful = highest[HIGH_MAPPED] + highest[HIGH_LAZY];
    uint64_t peak = u64_excess(amount_get(totals, metrics[METRIC_PEAK_RSS_BYTES].name), doubtful);
    peak = u64_min(peak, highest[HIGH_TOUCHED]);
    peak = u64_min(peak, json_get_u64(json_get(summary, "cgroup"), "peak_bytes"));
    uint64_t sampled = u64_max(amount_get(totals, COLUMN_LEAST_NEEDED),
                               amount_get(json_get(summary, "pss"), "low_bytes"));
    return u64_max(sampled, doubtful < DOUBTFUL_BYTES_MAX ? peak : 0);
}

/* Readings of PSS bound the job closely, but page faults after the last one may all be copies.
 * The cgroup's peak tells better, for all but what it is not charged for. */
static uint64_t find_seen_high(const uint64_t *highest, const cJSON *summary)
{
    const cJSON *pss = json_get(summary, "pss");
    const cJSON *totals = json_get(summary, "totals");
    uint64_t high = highest[HIGH_TOTAL];
    uint64_t peak = amount_get(json_get(summary, "cgroup"), "peak_bytes");
    if (amount_get(pss, "high_bytes") == 0) {
        return high;
    }
    high = u64_min(high, amount_get(pss, "high_bytes") + highest[HIGH_OUTSIDE]);
    uint64_t uncharged = amount_get(totals, COLUMN_HUGETLB) + amount_get(pss, "file_bytes") +
                         amount_get(totals, metrics[METRIC_SWAP_BYTES].name);
    return peak > 0 ? u64_min(high, peak + uncharged) : high;
}

/* How much the cgroup's tmpfs and shared memory may add to `high`, being in no process's RSS. */
static uint64_t find_unmapped_tmpfs(const uint64_t *highest, const cJSON *summary, uint64_t high)
{
    const cJSON *pss = json_get(summary, "pss");
    uint64_t growth = amount_get(json_get(summary, "cgroup"), "tmpfs_growth_bytes");
    uint64_t at_start = u64_excess(
        amount_get(json_get(summary, "totals"), metrics[METRIC_CGROUP_TMPFS_BYTES].name), growth);
    uint64_t most = u64_max(u64_excess(highest[HIGH_WITH_TMPFS], at_start), highest[HIGH_TOTAL]);
    return u64_min(u64_excess(most, high), u64_excess(growth, amount_get(pss, "shmem_bytes")));
}

/* How far the cgroup's peak rose for reasons other than page cache, whose records in the kernel add
 * a few percent to it. 0 if it did not rise. */
static uint64_t find_held_rise(const cJSON *cgroup)
{
    uint64_t cache = json_get_u64(cgroup, "cache_rise_bytes");
    return cache == VALUE_UNKNOWN
               ? 0
               : u64_excess(amount_get(cgroup, "peak_rise_bytes"), cache + cache / 16);
}

/* The job's peak if it had the cgroup to itself. Page faults bound it, but miss transparent huge
 * pages and tmpfs files. Without that bound, whatever else may be in the peak has to come off, and
 * there must have been samples enough to notice company. */
static uint64_t find_cgroup_high(const uint64_t *highest, const cJSON *summary, uint64_t seen,
                                 uint64_t readings)
{
    const cJSON *cgroup = json_get(summary, "cgroup");
    const cJSON *totals = json_get(summary, "totals");
    uint64_t rise = find_held_rise(cgroup);
    /* Cache may have come and gone between two samples, but only what no sample saw. */
    uint64_t stored = amount_sum(json_get_u64(totals, metrics[METRIC_READ_BYTES].name),
                                 json_get_u64(totals, metrics[METRIC_WRITTEN_BYTES].name));
    uint64_t unseen_cache =
        u64_min(highest[HIGH_STORED], u64_excess(stored, amount_get(cgroup, "cache_rise_bytes")));
    uint64_t plain =
        u64_excess(u64_excess(rise, unseen_cache), amount_get(cgroup, "kernel_rise_bytes"));
    return u64_max(u64_min(rise, seen + highest[HIGH_FAULTED]),
                   readings >= ENOUGH_SAMPLES ? plain : 0);
}

/* What was touched between two samples may have been held all at once, or a little at a time. The
 * cgroup's peak tells which. */
static void add_bounds(cJSON *part, const uint64_t *highest, uint64_t readings,
                       const cJSON *summary)
{
    const cJSON *cgroup = json_get(summary, "cgroup");
    uint64_t seen = find_seen_high(highest, summary);
    uint64_t tmpfs = find_unmapped_tmpfs(highest, summary, seen);
    uint64_t possible = u64_min(highest[HIGH_POSSIBLE], seen + highest[HIGH_FAULTED_UNSEEN]);
    uint64_t rise = find_held_rise(cgroup);
    uint64_t high = u64_max(seen, u64_min(possible, rise));
    uint64_t ceiling =
        u64_min(json_get_u64(cgroup, "peak_rise_bytes"), json_get_u64(cgroup, "peak_bytes"));
    uint64_t in_doubt = u64_min(u64_min(possible, highest[HIGH_POSSIBLE_UNSEEN]), ceiling);

    json_set(part, "low_bytes", json_u64(find_low(highest, summary)));
    json_set(part, "high_bytes", json_u64(high));
    json_set(part, "cgroup_high_bytes",
             json_u64(find_cgroup_high(highest, summary, seen + tmpfs, readings)));
    json_set(part, "possible_bytes", json_u64(u64_max(possible, high)));
    json_set(part, "unseen_bytes", json_u64(u64_excess(in_doubt, high)));
    json_set(part, "unmapped_tmpfs_bytes", json_u64(u64_excess(seen + tmpfs, high)));
    json_set(part, "shmem_bytes", json_u64(highest[HIGH_SHMEM]));
    json_set(part, "lazy_bytes", json_u64(highest[HIGH_LAZY]));
}

/* Samples can only overstate these, since they cannot tell one process from another. */
static bool is_guess(enum memory_high high)
{
    return high == HIGH_WITH_TMPFS || high == HIGH_FAULTED || high == HIGH_FAULTED_UNSEEN ||
           high == HIGH_STORED || high == HIGH_POSSIBLE || high == HIGH_POSSIBLE_UNSEEN;
}

void memory_bounds_summarize(const struct memory_highs *sampled, cJSON *summary)
{
    cJSON *usage = json_object_at(summary, "usage");
    const cJSON *measured = json_get(usage, "highest");
    uint64_t highest[HIGH_COUNT];
    for (enum memory_high i = 0; i < HIGH_COUNT; i++) {
        highest[i] = u64_max(amount_get(measured, memory_high_names[i]),
                             measured && is_guess(i) ? 0 : sampled->bytes[i]);
    }
    if (!measured) {
        /* One process's peak is all that samples show of spikes, and any of it may be mapped. */
        uint64_t peak =
            amount_get(json_get(summary, "totals"), metrics[METRIC_PEAK_RSS_BYTES].name);
        highest[HIGH_MAPPED] = highest[HIGH_RSS] = u64_max(highest[HIGH_RSS], peak);
        highest[HIGH_TOTAL] = u64_max(highest[HIGH_TOTAL], peak + highest[HIGH_OUTSIDE]);
    }
    bool is_known = sampled->readings > 0 && highest[HIGH_RSS] > 0;
    json_set(usage, "rss_high_bytes", json_u64(is_known ? highest[HIGH_RSS] : VALUE_UNKNOWN));
    if (is_known) {
        add_bounds(json_object_at(usage, "memory"), highest, sampled->readings, summary);
    }
}
