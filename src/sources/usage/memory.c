/* Memory outside RSS, and the least and the most that the job needed. */
#include "meminfo.h"
#include "timem/sources/footprint.h"

#include "timem/model/added_columns.h"
#include "timem/model/amount.h"
#include "timem/sources/source.h"

#include <stdlib.h>
#include <unistd.h>

#define MIB (UINT64_C(1) << 20)

/* The kernel's stack and records of one thread, which the cgroup is charged for. */
#define THREAD_BYTES (UINT64_C(32) << 10)

/* Less than this is within the noise of the node's counters, and changes no request much. */
#define TRIFLE_BYTES (16 * MIB)

#define ENOUGH_SAMPLES 3

enum {
    HUGETLB,
    PAGE_TABLES,
    LEAST_NEEDED
};

static const struct column columns[] = {
    [HUGETLB] = {COLUMN_HUGETLB, "Reserved huge pages in use, which RSS leaves out",
                 .unit = UNIT_BYTES, .kind = KIND_GAUGE},
    [PAGE_TABLES] = {COLUMN_PAGE_TABLES, "Page tables, which RSS leaves out", .unit = UNIT_BYTES,
                     .kind = KIND_GAUGE},
    [LEAST_NEEDED] = {COLUMN_LEAST_NEEDED, "A lower bound on the memory that the job needs",
                      .unit = UNIT_BYTES, .kind = KIND_GAUGE},
};

/* Of the job's processes. */
struct census {
    struct procfs_memory sum;
    uint64_t largest_anon;
    uint64_t largest_mapped;
    uint64_t largest_hugetlb;
};

/* The highest so far of each, in bytes. */
struct highest {
    uint64_t rss;        /* with the spikes between samples */
    uint64_t outside;    /* huge pages, page tables and threads */
    uint64_t total;      /* both at once, and swap */
    uint64_t with_tmpfs; /* the same, with the cgroup's tmpfs in place of the job's shared memory */
    uint64_t shmem;
    uint64_t private; /* of one process, less the lazily freed */
    uint64_t mapped;  /* files and shared memory in one process */
    uint64_t lazy;
    uint64_t faulted; /* between two samples */
    uint64_t faulted_unseen;
    uint64_t stored;          /* read from storage or written to it between two samples */
    uint64_t possible;        /* if all that were unseen held at once all that they touched */
    uint64_t possible_unseen; /* the same, where no process that was seen can account for it */
};

struct watch {
    const struct proctree *tree;
    size_t first_column;
    bool wants_bounds; /* only advice needs them */
    struct footprint footprint;
    struct highest highest;
    uint64_t last_total;
    uint64_t last_outside;
    uint64_t last_stored;
    uint64_t samples;
    bool has_meminfo;
    struct meminfo at_start;
    uint64_t lazy_bytes;
};

static int open_source(struct source_context *context, void **state)
{
    struct watch *watch = calloc(1, sizeof *watch);
    if (!watch) {
        return 0;
    }
    watch->tree = context->tree;
    watch->wants_bounds = context->config->output || context->config->advice;
    watch->has_meminfo = watch->wants_bounds && meminfo_read(&watch->at_start);
    struct source wanted = {.columns = columns, .column_count = LEAST_NEEDED + watch->wants_bounds};
    int error = source_add_columns(context, &wanted, NULL, &watch->first_column);
    if (error) {
        free(watch);
        return error;
    }
    *state = watch;
    return 0;
}

static struct census take_census(const struct proctree *tree)
{
    struct census census = {0};
    for (size_t i = 0, count = proctree_count(tree); i < count; i++) {
        const struct process_view *process = proctree_process(tree, i);
        const struct procfs_memory *own = &process->memory;
        if (!process->alive || process->shares_memory) {
            continue;
        }
        census.sum.shmem_bytes += own->shmem_bytes;
        census.sum.swap_bytes += own->swap_bytes;
        census.sum.page_table_bytes += own->page_table_bytes;
        census.sum.hugetlb_bytes += own->hugetlb_bytes;
        census.largest_anon = u64_max(census.largest_anon, own->anon_bytes);
        census.largest_mapped = u64_max(census.largest_mapped, own->file_bytes + own->shmem_bytes);
        census.largest_hugetlb = u64_max(census.largest_hugetlb, own->hugetlb_bytes);
    }
    /* Huge pages count for each mapping of them, but the job has no more than the node. */
    struct meminfo node;
    if (census.sum.hugetlb_bytes > 0 && meminfo_read(&node) && node.hugetlb_bytes > 0) {
        census.sum.hugetlb_bytes = u64_min(census.sum.hugetlb_bytes, node.hugetlb_bytes);
        census.largest_hugetlb = u64_min(census.largest_hugetlb, node.hugetlb_bytes);
    }
    return census;
}

/* Only the largest process's own pages are sure to count once. What the node has had given back
 * lazily since the start may all be the job's; that is looked up only before a new high. */
static uint64_t find_private(struct watch *watch, uint64_t anon)
{
    struct highest *highest = &watch->highest;
    uint64_t private = u64_excess(anon, watch->lazy_bytes);
    struct meminfo node;
    if (private > TRIFLE_BYTES && watch->has_meminfo) {
        if (private <= highest->private + highest->private / 256 || !meminfo_read(&node)) {
            return u64_min(private, highest->private);
        }
        uint64_t lazy = meminfo_lazy_growth(&watch->at_start, &node);
        watch->lazy_bytes = lazy > TRIFLE_BYTES ? u64_min(lazy, anon) : 0;
        private = anon - watch->lazy_bytes;
    }
    highest->private = u64_max(highest->private, private);
    highest->lazy = u64_max(highest->lazy, watch->lazy_bytes);
    return private;
}

static void raise_highest(struct watch *watch, const struct census *census,
                          const struct footprint_step *step, const struct sample *sample)
{
    struct highest *highest = &watch->highest;
    uint64_t outside = census->sum.hugetlb_bytes + census->sum.page_table_bytes +
                       sample->values[METRIC_THREADS] * THREAD_BYTES;
    /* A spike had page tables too, of 8 bytes a page, and those that have ended had theirs. */
    uint64_t spike = step->level - step->rss;
    uint64_t most_outside = spike == 0 ? outside
                                       : u64_max(outside, watch->last_outside) +
                                             spike / (uint64_t)getpagesize() * sizeof(uint64_t);
    uint64_t total = step->level + most_outside + census->sum.swap_bytes;
    highest->rss = u64_max(highest->rss, step->level);
    highest->outside = u64_max(highest->outside, most_outside);
    highest->total = u64_max(highest->total, total);
    highest->shmem = u64_max(highest->shmem, census->sum.shmem_bytes);
    highest->mapped = u64_max(highest->mapped, census->largest_mapped);
    uint64_t tmpfs = sample->values[METRIC_CGROUP_TMPFS_BYTES];
    if (tmpfs != VALUE_UNKNOWN) {
        highest->with_tmpfs =
            u64_max(highest->with_tmpfs, u64_excess(total, census->sum.shmem_bytes) + tmpfs);
    }
    uint64_t possible = u64_max(watch->last_total, total - spike) + step->faulted_unseen;
    highest->faulted = u64_max(highest->faulted, step->faulted);
    highest->faulted_unseen = u64_max(highest->faulted_unseen, step->faulted_unseen);
    highest->possible = u64_max(highest->possible, possible);
    if (!step->any_ended) {
        highest->possible_unseen = u64_max(highest->possible_unseen, possible);
    }
    watch->last_total = total - spike;
    watch->last_outside = outside;
    uint64_t stored =
        amount_sum(sample->values[METRIC_READ_BYTES], sample->values[METRIC_WRITTEN_BYTES]);
    highest->stored = u64_max(highest->stored, u64_excess(stored, watch->last_stored));
    watch->last_stored = stored;
    watch->samples++;
}

static void take_sample(void *state, struct sample *sample)
{
    struct watch *watch = state;
    uint64_t *values = sample->values + watch->first_column;
    if (sample->values[METRIC_RSS_BYTES] == VALUE_UNKNOWN) {
        return;
    }
    struct census census = take_census(watch->tree);
    struct footprint_step step;
    values[HUGETLB] = census.sum.hugetlb_bytes;
    values[PAGE_TABLES] = census.sum.page_table_bytes;
    if (watch->wants_bounds && footprint_update(&watch->footprint, watch->tree, sample, &step)) {
        raise_highest(watch, &census, &step, sample);
        /* --pss has put its own figure there. */
        uint64_t read = values[LEAST_NEEDED] == VALUE_UNKNOWN ? 0 : values[LEAST_NEEDED];
        values[LEAST_NEEDED] = u64_max(read, find_private(watch, census.largest_anon)) +
                               census.largest_hugetlb + census.sum.page_table_bytes;
    }
}

/* The peak of a process may have passed between samples. It counts as private unless the job was
 * seen to have much else in its RSS, and only as far as page faults and the cgroup bear it out. */
static uint64_t find_low(const struct watch *watch, const cJSON *summary)
{
    const cJSON *totals = json_get(summary, "totals");
    uint64_t doubtful = watch->highest.mapped + watch->highest.lazy;
    uint64_t peak = u64_excess(amount_get(totals, metrics[METRIC_PEAK_RSS_BYTES].name), doubtful);
    peak = u64_min(peak, watch->footprint.faults * (uint64_t)getpagesize());
    peak = u64_min(peak, json_get_u64(json_get(summary, "cgroup"), "peak_bytes"));
    uint64_t sampled = u64_max(amount_get(totals, COLUMN_LEAST_NEEDED),
                               amount_get(json_get(summary, "pss"), "low_bytes"));
    return u64_max(sampled, doubtful < 2 * TRIFLE_BYTES ? peak : 0);
}

/* Readings of PSS bound the job closely, but page faults after the last one may all be copies.
 * The cgroup's peak tells better, for all but what it is not charged for. */
static uint64_t find_seen_high(const struct watch *watch, const cJSON *summary)
{
    const cJSON *pss = json_get(summary, "pss");
    const cJSON *totals = json_get(summary, "totals");
    uint64_t high = watch->highest.total;
    uint64_t peak = amount_get(json_get(summary, "cgroup"), "peak_bytes");
    if (amount_get(pss, "high_bytes") == 0) {
        return high;
    }
    high = u64_min(high, amount_get(pss, "high_bytes") + watch->highest.outside);
    uint64_t uncharged = amount_get(totals, COLUMN_HUGETLB) + amount_get(pss, "file_bytes") +
                         amount_get(totals, metrics[METRIC_SWAP_BYTES].name);
    return peak > 0 ? u64_min(high, peak + uncharged) : high;
}

/* How much the cgroup's tmpfs and shared memory may add to `high`, being in no process's RSS. */
static uint64_t find_unmapped_tmpfs(const struct watch *watch, const cJSON *summary, uint64_t high)
{
    const cJSON *pss = json_get(summary, "pss");
    uint64_t growth = amount_get(json_get(summary, "cgroup"), "tmpfs_growth_bytes");
    uint64_t at_start = u64_excess(
        amount_get(json_get(summary, "totals"), metrics[METRIC_CGROUP_TMPFS_BYTES].name), growth);
    uint64_t most = u64_max(u64_excess(watch->highest.with_tmpfs, at_start), watch->highest.total);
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
static uint64_t find_cgroup_high(const struct watch *watch, const cJSON *cgroup, uint64_t seen)
{
    uint64_t rise = find_held_rise(cgroup);
    uint64_t plain = u64_excess(u64_excess(rise, watch->highest.stored),
                                amount_get(cgroup, "kernel_rise_bytes"));
    return u64_max(u64_min(rise, seen + watch->highest.faulted),
                   watch->samples >= ENOUGH_SAMPLES ? plain : 0);
}

/* What was touched between two samples may have been held all at once, or a little at a time. The
 * cgroup's peak tells which. */
static void add_bounds(cJSON *part, const struct watch *watch, const cJSON *summary)
{
    const struct highest *highest = &watch->highest;
    const cJSON *cgroup = json_get(summary, "cgroup");
    uint64_t seen = find_seen_high(watch, summary);
    uint64_t tmpfs = find_unmapped_tmpfs(watch, summary, seen);
    uint64_t possible = u64_min(highest->possible, seen + highest->faulted_unseen);
    uint64_t rise = find_held_rise(cgroup);
    uint64_t high = u64_max(seen, u64_min(possible, rise));
    uint64_t ceiling =
        u64_min(json_get_u64(cgroup, "peak_rise_bytes"), json_get_u64(cgroup, "peak_bytes"));
    uint64_t in_doubt = u64_min(u64_min(possible, highest->possible_unseen), ceiling);

    json_set(part, "low_bytes", json_u64(find_low(watch, summary)));
    json_set(part, "high_bytes", json_u64(high));
    json_set(part, "cgroup_high_bytes", json_u64(find_cgroup_high(watch, cgroup, seen + tmpfs)));
    json_set(part, "possible_bytes", json_u64(u64_max(possible, high)));
    json_set(part, "unseen_bytes", json_u64(u64_excess(in_doubt, high)));
    json_set(part, "unmapped_tmpfs_bytes", json_u64(u64_excess(seen + tmpfs, high)));
    json_set(part, "shmem_bytes", json_u64(highest->shmem));
    json_set(part, "lazy_bytes", json_u64(highest->lazy));
}

static void explain_nulls(cJSON *summary, size_t count)
{
    const char *rss = metrics[METRIC_RSS_BYTES].name;
    cJSON *totals = json_get(summary, "totals");
    const char *reason = json_get_text(json_get(json_get(summary, "quality"), "unavailable"), rss);
    for (size_t i = 0; reason && i < count; i++) {
        summary_set_unavailable(summary, columns[i].name, reason);
        if (json_get_u64(totals, rss) == VALUE_UNKNOWN) {
            json_set(totals, columns[i].name, cJSON_CreateNull());
        }
    }
}

static void summarize(void *state, cJSON *summary)
{
    const struct watch *watch = state;
    const struct highest *highest = &watch->highest;
    explain_nulls(summary, LEAST_NEEDED + watch->wants_bounds);
    if (!watch->wants_bounds) {
        return;
    }
    cJSON *usage = json_object_at(summary, "usage");
    json_set(usage, "rss_high_bytes", json_u64(highest->rss > 0 ? highest->rss : VALUE_UNKNOWN));
    if (highest->rss > 0) {
        add_bounds(json_object_at(usage, "memory"), watch, summary);
    }
}

static void close_source(void *state)
{
    struct watch *watch = state;
    footprint_free(&watch->footprint);
    free(watch);
}

const struct source memory_source = {
    .columns = columns,
    .column_count = ARRAY_LENGTH(columns),
    .open = open_source,
    .sample = take_sample,
    .summarize = summarize,
    .close = close_source,
};
