/* The memory of each node: the highest sum, at one time, of what its runs held. Each sample holds
 * until the next. Only runs on one host are added, so the clocks of different nodes need not agree.
 */
#include "needs_parts.h"
#include "parts.h"

#include "timem/base/array.h"
#include "timem/fold/outline.h"

#include <stdlib.h>
#include <string.h>

/* The kernel's record of one process can be above every sample of the sum. */
static uint64_t own_peak(const struct job_run *run)
{
    return u64_max(run->values[METRIC_RSS_BYTES] + 1, run->values[METRIC_PEAK_RSS_BYTES] + 1) - 1;
}

/* Unknown is one below 0 here. */
static void raise_to_own_peak(struct peak *peak, const struct job_run *run)
{
    if (own_peak(run) + 1 > peak->bytes + 1) {
        *peak = (struct peak){own_peak(run), .exact = true, .simultaneous = true};
    }
}

/* A run without a history may have held its peak at any time. */
static struct rss_curve *create_flat(const struct job_run *run)
{
    uint64_t rss = run->values[METRIC_RSS_BYTES];
    return rss_curve_create_flat(
        run->from_unix_ns, run_end_unix_ns(run),
        rss != VALUE_UNKNOWN && rss > 0 ? rss : run->facts.needs.memory_high_bytes);
}

/* What a run may have needed at each time: its level, plus the most that it reached between
 * samples, but never more than it needed at its peak. */
static struct rss_curve *create_needed(const struct job_run *run, const struct rss_curve *sampled)
{
    struct rss_curve *needed =
        malloc(sizeof *needed + (sampled->count + 1) * sizeof *needed->points);
    if (!needed) {
        return NULL;
    }
    const struct needs *needs = &run->facts.needs;
    uint64_t high = needs->memory_high_bytes - needs->memory.cache_bytes;
    uint64_t spike = u64_excess(high, sampled->highest);
    uint64_t first_ns = sampled->count > 0 ? sampled->points->unix_ns : run->from_unix_ns;
    *needed = *sampled;
    needed->highest = high;
    needed->end_unix_ns = u64_max(sampled->end_unix_ns, run_end_unix_ns(run));
    needed->points[0] = (struct rss_point){u64_min(run->from_unix_ns, first_ns), spike};
    for (size_t i = 0; i < sampled->count; i++) {
        const struct rss_point *point = &sampled->points[i];
        needed->points[i + 1] =
            (struct rss_point){point->unix_ns, u64_min(high, u64_min(point->bytes, high) + spike)};
    }
    needed->count++;
    return needed;
}

static bool add_up_curves(const struct job *job, struct job_run *const *runs, size_t count,
                          struct rss_peak *sampled, struct rss_peak *needed)
{
    /* For each run that counts: its samples, what it needed, and the curve to free if it had none.
     */
    struct rss_curve **curves = calloc(count, 3 * sizeof *curves);
    size_t used = 0;
    bool ok = curves != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        const struct job_run *run = runs[i];
        if (job_counts_run(job, run)) {
            curves[used] =
                run->memory ? run->memory : (curves[2 * count + used] = create_flat(run));
            ok = curves[used] && (curves[count + used] = create_needed(run, curves[used]));
            used++;
        }
    }
    const struct rss_curve *const *all = (const struct rss_curve *const *)curves;
    ok = ok && rss_curves_find_peak(all, used, sampled) &&
         rss_curves_find_peak(all + count, used, needed);
    for (size_t i = count; curves && i < 3 * count; i++) {
        free(curves[i]);
    }
    free(curves);
    return ok;
}

/* The ranks of one launch on one node. They share a cgroup, so the tmpfs that one did not map, the
 * others may have. */
static void share_node(const struct job *job, struct job_run *const *runs, size_t count,
                       struct needs *needs)
{
    uint64_t shmem = 0;
    for (size_t i = 0; i < count; i++) {
        shmem = sum_or_unknown(shmem, runs[i]->facts.needs.shmem_bytes);
    }
    for (size_t i = 0; i < count; i++) {
        const struct needs *own = &runs[i]->facts.needs;
        needs->tmpfs_bytes =
            u64_max(needs->tmpfs_bytes, u64_excess(own->tmpfs_bytes, shmem - own->shmem_bytes));
        if (job->row.missing == 0) {
            facts_set_node_ranks(&runs[i]->facts, count);
        }
    }
}

/* The memory of runs that overlap on one node, whose processes held `held` together. Ranks mostly
 * reread the same files, so only the largest cache counts, unless their cgroup tells better. */
static struct needs find_stretch_needs(const struct job *job, struct job_run *const *runs,
                                       size_t count, uint64_t held, uint64_t tmpfs)
{
    struct needs all = {.tmpfs_use = TMPFS_LEFT_OUT};
    struct cgroup_use use = {0};
    bool is_shared = true;
    size_t counted = 0;
    for (size_t i = 0; i < count; i++) {
        if (job_counts_run(job, runs[i])) {
            needs_cover(&all, &runs[i]->facts.needs);
            is_shared &= cgroup_use_add(&use, &runs[i]->facts.needs.memory.cgroup);
            counted++;
        }
    }
    all.tmpfs_bytes = tmpfs;
    all.memory_high_bytes = u64_min(held, NEEDS_AMOUNT_MAX) + all.memory.cache_bytes;
    /* Ranks that were not recorded are in the cgroup too, so it stands for the node all the same.
     */
    if (is_shared && (counted > 1 || job_is_of_ranks(job))) {
        needs_apply_cgroup(&all, &use, u64_max(counted, 2));
    }
    return all;
}

/* Takes in runs of one node that overlap no other run there. */
static bool add_stretch(struct job *job, struct node *node, struct job_run *const *runs,
                        size_t count, struct needs *needs)
{
    size_t counted = 0;
    for (size_t i = 0; i < count; i++) {
        counted += job_counts_run(job, runs[i]);
    }
    struct rss_peak sampled;
    struct rss_peak needed;
    if (counted == 0 || job_is_lone_run(job)) {
        return true;
    }
    if (!add_up_curves(job, runs, count, &sampled, &needed)) {
        return false;
    }
    /* With nothing to add up, the peak is one that a run holds. */
    bool is_exact = sampled.is_exact || counted == 1;
    if (sampled.bytes + 1 > node->peak.bytes + 1) {
        node->peak = (struct peak){sampled.bytes, sampled.unix_ns, is_exact,
                                   sampled.is_simultaneous || counted == 1};
    }
    struct needs all = find_stretch_needs(job, runs, count, needed.bytes, needs->tmpfs_bytes);
    if (all.memory_high_bytes > needs->memory_high_bytes) {
        needs->memory_high_bytes = u64_min(all.memory_high_bytes, NEEDS_AMOUNT_MAX);
        needs->memory.cache_bytes = all.memory.cache_bytes;
        needs->basis = all.basis == BASIS_CGROUP ? all.basis : needs->basis;
        needs->tmpfs_use = all.tmpfs_use == TMPFS_COUNTED ? all.tmpfs_use : needs->tmpfs_use;
        job->row.memory_is_bound = !is_exact;
    }
    return true;
}

/* The runs are in the order of their launches. */
static bool add_node(struct job *job, struct job_run *const *runs, size_t count,
                     struct needs *needs)
{
    const struct launch *launches = job->set->launches;
    struct node *node = &job->nodes[job->node_count++];
    *node = (struct node){.host = runs[0]->host, .peak = {.bytes = VALUE_UNKNOWN}};
    if (job_is_of_ranks(job)) {
        share_node(job, runs, count, needs);
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        const struct launch *last_to_end = &launches[runs[first]->launch];
        for (; end < count; end++) {
            const struct launch *launch = &launches[runs[end]->launch];
            if (end > first && runs[end]->launch != runs[end - 1]->launch &&
                (launch->attempt != last_to_end->attempt ||
                 launch->from_unix_ns >= last_to_end->to_unix_ns)) {
                break;
            }
            last_to_end = launch->to_unix_ns > last_to_end->to_unix_ns ? launch : last_to_end;
        }
        if (!add_stretch(job, node, runs + first, end - first, needs)) {
            return false;
        }
    }
    for (size_t i = 0, ranks = 0; i < count; i++) {
        const struct allocation *granted = &runs[i]->facts.allocation;
        ranks = i > 0 && runs[i]->launch == runs[i - 1]->launch ? ranks + 1 : 1;
        node->rank_count = u64_max(node->rank_count, ranks);
        raise_to_own_peak(&node->peak, runs[i]);
        if (i == 0 || allocation_is_wider(granted, &node->allocation)) {
            node->allocation = *granted;
        }
    }
    return true;
}

static int by_host(const void *left, const void *right)
{
    const struct job_run *a = *(struct job_run *const *)left;
    const struct job_run *b = *(struct job_run *const *)right;
    int order = COMPARE((uintptr_t)a->host, (uintptr_t)b->host);
    order = order ? order : COMPARE(a->launch, b->launch);
    return order ? order : COMPARE(a->job.rank, b->job.rank);
}

static int by_falling_peak(const void *left, const void *right)
{
    const struct node *a = left;
    const struct node *b = right;
    int order = COMPARE(b->peak.bytes + 1, a->peak.bytes + 1);
    return order ? order : strcmp(a->host, b->host);
}

bool job_find_nodes(struct job *job, struct needs *needs)
{
    struct job_run **runs = calloc(job->count, sizeof *runs);
    size_t count = 0;
    for (size_t i = 0; runs && i < job->count; i++) {
        runs[count] = job->runs[i];
        count += job->runs[i]->host != NULL;
    }
    size_t hosts = 0;
    ARRAY_SORT(runs, count, by_host);
    for (size_t i = 0; i < count; i++) {
        hosts += i == 0 || runs[i]->host != runs[i - 1]->host;
    }
    job->nodes = calloc(hosts + 1, sizeof *job->nodes);
    bool ok = runs && job->nodes;
    needs->tmpfs_bytes = job_is_of_ranks(job) ? 0 : needs->tmpfs_bytes;
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        while (end < count && runs[end]->host == runs[first]->host) {
            end++;
        }
        ok = add_node(job, runs + first, end - first, needs);
    }
    free(runs);
    if (!ok) {
        return false;
    }
    qsort(job->nodes, job->node_count, sizeof *job->nodes, by_falling_peak);
    job->row.node_count = job->node_count;
    job->row.peak = job->node_count > 0 ? job->nodes->peak : (struct peak){.bytes = VALUE_UNKNOWN};
    for (size_t i = 0; i < job->count; i++) {
        raise_to_own_peak(&job->row.peak, job->runs[i]);
    }
    return true;
}
