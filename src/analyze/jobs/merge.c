#include "merge.h"

#include "timem/base/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int by_value(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static uint64_t add_or_unknown(uint64_t a, uint64_t b)
{
    return a > VALUE_UNKNOWN - b ? VALUE_UNKNOWN : a + b;
}

static struct spread find_spread(const struct job_runs *job, size_t column, uint64_t *values)
{
    struct spread spread = {.median = NAN, .mean = NAN, .imbalance = NAN};
    double sum = 0;
    for (size_t i = 0; i < job->count; i++) {
        const struct loaded_run *run = job->runs[i];
        uint64_t value = run->values[column];
        if (value != VALUE_UNKNOWN) {
            values[spread.count++] = value;
            sum += (double)value;
            spread.quality = quality_worse(spread.quality, run_quality(run, column));
            spread.sum = add_or_unknown(spread.sum, value);
            spread.min = !spread.min || value < spread.min->values[column] ? run : spread.min;
            spread.max = !spread.max || value > spread.max->values[column] ? run : spread.max;
        }
    }
    if (spread.count > 0) {
        qsort(values, spread.count, sizeof *values, by_value);
        size_t below = (spread.count - 1) / 2;
        size_t above = spread.count / 2;
        spread.median = ((double)values[below] + (double)values[above]) / 2;
        spread.mean = sum / (double)spread.count;
        spread.imbalance = sum > 0 ? (double)values[spread.count - 1] / spread.mean : NAN;
    }
    return spread;
}

static uint64_t end_of(const struct loaded_run *run)
{
    return run->started_unix_ns + run->facts.needs.wall_ns;
}

static void count_ranks(struct merge *merge)
{
    const struct job_runs *job = merge->job;
    const struct loaded_run *last = job->runs[job->count - 1];
    merge->size = !job_is_rank(&last->job)          ? 1
                  : last->job.size != VALUE_UNKNOWN ? last->job.size
                                                    : last->job.rank + 1;
    merge->missing = merge->size;
    for (size_t i = 0; i < job->count; i++) {
        const struct loaded_run *run = job->runs[i];
        merge->missing -= !job_is_rank(&run->job) || run->job.rank < merge->size;
        merge->incomplete += !run->ending.is_complete;
        if (ending_is_failure(&run->ending)) {
            merge->failed++;
            if (!merge->first_to_fail || end_of(run) < end_of(merge->first_to_fail)) {
                merge->first_to_fail = run;
            }
        }
        needs_cover(&merge->needs, &run->facts.needs);
    }
    if (merge->missing > 0) {
        needs_cover(&merge->needs, &(struct needs){.cut_short = CUT_SHORT_INCOMPLETE});
    }
}

/* A node needs no more than all its ranks' peaks together, nor more than the peak of their sum
 * plus what each of them reached between samples. */
static bool add_node(struct merge *merge, struct loaded_run *const *runs, size_t count,
                     const struct timeline **timelines)
{
    struct node *node = &merge->nodes[merge->node_count++];
    *node = (struct node){.host = runs[0]->host, .rank_count = count, .exact = true};
    uint64_t peaks = 0;
    uint64_t spikes = 0;
    uint64_t shmem = 0;
    bool tick_together = true;
    for (size_t i = 0; i < count; i++) {
        uint64_t high = runs[i]->facts.needs.memory_high_bytes;
        if (merge->missing == 0) {
            facts_set_node_ranks(&runs[i]->facts, count);
        }
        timelines[i] = &runs[i]->memory;
        node->exact &= timelines[i]->exact;
        tick_together &= i == 0 || cadence_is_shared(&runs[0]->cadence, &runs[i]->cadence);
        peaks = add_or_unknown(peaks, high);
        shmem = add_or_unknown(shmem, runs[i]->facts.needs.shmem_bytes);
        spikes = add_or_unknown(spikes, u64_excess(high, timelines[i]->highest));
    }
    node->simultaneous = node->exact && tick_together;
    /* Ranks share a cgroup, so what one did not map, the others may have. */
    for (size_t i = 0; i < count; i++) {
        const struct needs *own = &runs[i]->facts.needs;
        merge->needs.tmpfs_bytes = u64_max(merge->needs.tmpfs_bytes,
                                           u64_excess(own->tmpfs_bytes, shmem - own->shmem_bytes));
    }
    if (!timeline_find_peak(timelines, count, &node->peak)) {
        return false;
    }
    uint64_t high = u64_min(peaks, add_or_unknown(node->peak.level, spikes));
    merge->needs.memory_high_bytes =
        u64_max(merge->needs.memory_high_bytes, u64_min(high, NEEDS_AMOUNT_MAX));
    return true;
}

static int by_host(const void *left, const void *right)
{
    return strcmp((*(struct loaded_run *const *)left)->host,
                  (*(struct loaded_run *const *)right)->host);
}

static int by_falling_peak(const void *left, const void *right)
{
    const struct node *a = left;
    const struct node *b = right;
    int order = by_value(&b->peak.level, &a->peak.level);
    return order ? order : strcmp(a->host, b->host);
}

static bool find_nodes(struct merge *merge)
{
    const struct job_runs *job = merge->job;
    struct loaded_run **runs = calloc(job->count, sizeof *runs);
    const struct timeline **timelines = calloc(job->count, sizeof *timelines);
    merge->nodes = calloc(job->count, sizeof *merge->nodes);
    bool ok = runs && timelines && merge->nodes;
    if (ok) {
        merge->needs.tmpfs_bytes = 0;
        size_t count = 0;
        for (size_t i = 0; i < job->count; i++) {
            runs[count] = job->runs[i];
            count += job->runs[i]->host != NULL;
        }
        qsort(runs, count, sizeof *runs, by_host);
        for (size_t first = 0, end = 0; ok && first < count; first = end) {
            while (end < count && runs[end]->host == runs[first]->host) {
                end++;
            }
            ok = add_node(merge, runs + first, end - first, timelines);
        }
        qsort(merge->nodes, merge->node_count, sizeof *merge->nodes, by_falling_peak);
    }
    free(runs);
    free(timelines);
    return ok;
}

/* The first rank to fail speaks for the others if it can, and otherwise the lowest. */
static void gather_findings(struct merge *merge)
{
    const struct loaded_run *first = merge->first_to_fail;
    if (first) {
        findings_add_rank(&merge->findings, &first->findings, first->job.rank, first->host);
    }
    for (size_t i = 0; i < merge->job->count; i++) {
        const struct loaded_run *run = merge->job->runs[i];
        if (run != first) {
            findings_add_rank(&merge->findings, &run->findings, run->job.rank, run->host);
        }
    }
}

static bool judge(struct merge *merge)
{
    const struct job_runs *job = merge->job;
    if (!job_is_rank(&job->runs[0]->job)) {
        merge->facts = job->runs[0]->facts;
        return true;
    }
    merge->rank_facts = calloc(job->count, sizeof *merge->rank_facts);
    if (!merge->rank_facts) {
        return false;
    }
    for (size_t i = 0; i < job->count; i++) {
        merge->rank_facts[i] = &job->runs[i]->facts;
    }
    merge->facts = facts_of_job(merge->rank_facts, job->count, merge->missing, &merge->needs);
    merge->needs = merge->facts.needs;
    findings_add(&merge->findings, &merge->facts);
    return true;
}

/* Ranks need not all have a device, but one that lists it should know its figure. */
static bool lacks_a_rank(const struct merge *merge, size_t index)
{
    bool is_device = layout_column(merge->layout, index)->scope == SCOPE_DEVICE;
    for (size_t i = 0; i < merge->job->count; i++) {
        const struct loaded_run *run = merge->job->runs[i];
        if (run->values[index] == VALUE_UNKNOWN && (!is_device || run->origins[index].is_listed)) {
            return true;
        }
    }
    return merge->missing > 0 || merge->incomplete > 0;
}

/* Without a host, ranks that look alike may be apart. So may those under one memory limit, whose
 * kills are counted in each one's own cgroup. */
static bool may_be_several(const struct share *share)
{
    bool is_placed = share->run->host || share->run->origins[share->column].owner_is_uuid;
    return share->rank_count > 1 &&
           (!is_placed || (share->column == METRIC_CGROUP_OOM_KILLS && share->value > 0));
}

static void find_totals(struct merge *merge)
{
    for (size_t i = 0; i < layout_count(merge->layout); i++) {
        const struct column *column = layout_column(merge->layout, i);
        struct spread *spread = &merge->spreads[i];
        spread->total = VALUE_UNKNOWN;
        if (spread->count > 0 && column->scope == SCOPE_JOB) {
            bool highest = i == METRIC_T_NS || column->kind == KIND_HIGH_WATER;
            spread->total = highest ? spread->max->values[i] : spread->sum;
        }
        if (spread->count > 0 && lacks_a_rank(merge, i)) {
            spread->shortfall = "not every rank has a full figure";
        }
    }
    for (size_t i = 0; i < merge->shares.count; i++) {
        const struct share *share = merge->shares.entries[i]->data;
        struct spread *spread = &merge->spreads[share->column];
        spread->total = share_fold(spread->total, share);
        spread->share_count++;
        if (!spread->shortfall && may_be_several(share)) {
            spread->shortfall = "ranks may share it, so this is the highest";
        }
    }
}

bool merge_job(struct merge *merge, const struct job_runs *job)
{
    *merge = (struct merge){.job = job, .layout = job->runs[0]->layout};
    uint64_t *values = calloc(job->count, sizeof *values);
    if (!values) {
        return false;
    }
    for (size_t column = 0; column < layout_count(merge->layout); column++) {
        merge->spreads[column] = find_spread(job, column, values);
    }
    free(values);
    count_ranks(merge);
    if (!shares_find(&merge->shares, job)) {
        return false;
    }
    find_totals(merge);
    gather_findings(merge);
    return find_nodes(merge) && judge(merge) && !merge->findings.failed;
}

void merge_free(struct merge *merge)
{
    free(merge->nodes);
    free(merge->rank_facts);
    tally_free(&merge->shares);
    findings_free(&merge->findings);
}

uint64_t merge_total(const struct merge *merge, size_t column)
{
    return merge->spreads[column].total;
}

struct quality merge_total_quality(const struct merge *merge, size_t column)
{
    const struct spread *spread = &merge->spreads[column];
    if (spread->total == VALUE_UNKNOWN) {
        return (struct quality){
            .certainty = CERTAINTY_UNKNOWN,
            .reason =
                spread->count == 0 ? "no rank has it"
                : layout_column(merge->layout, column)->scope == SCOPE_JOB
                    ? "the sum is too large"
                    : "it is counted under another number, which a lower rank gives the device"};
    }
    struct quality merged = {.certainty =
                                 spread->shortfall ? CERTAINTY_LOWER_BOUND : CERTAINTY_EXACT,
                             .reason = spread->shortfall};
    return quality_worse(spread->quality, merged);
}

bool merge_next_missing(const struct merge *merge, size_t *cursor, uint64_t *first, uint64_t *last)
{
    const struct job_runs *job = merge->job;
    while (merge->missing > 0 && *cursor <= job->count) {
        size_t gap = (*cursor)++;
        uint64_t end =
            gap < job->count ? u64_min(job->runs[gap]->job.rank, merge->size) : merge->size;
        *first = gap > 0 ? job->runs[gap - 1]->job.rank + 1 : 0;
        if (*first < end) {
            *last = end - 1;
            return true;
        }
    }
    return false;
}
