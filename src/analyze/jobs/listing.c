#include "listing.h"

#include "merge.h"

#include "timem/model/amount.h"

#include <stdlib.h>
#include <string.h>

const struct findings *job_row_findings(const struct job_row *row)
{
    return job_is_rank(&row->run->job) ? &row->merged : &row->run->findings;
}

static void add_row(struct listing *listing, struct merge *merge)
{
    uint64_t memory = merge->needs.memory_high_bytes;
    struct job_row *row = &listing->rows[listing->count++];
    *row = (struct job_row){
        .weights = {.cpu_ns = merge_total(merge, COLUMN_CPU_NS),
                    .wall_ns = merge_total(merge, METRIC_T_NS),
                    .memory_bytes = memory > 0 ? memory : VALUE_UNKNOWN},
        .job = merge->job,
        .run = merge->first_to_fail ? merge->first_to_fail : merge->job->runs[0],
        .size = merge->size,
        .node_count = merge->node_count,
        .complete = merge->missing == 0 && merge->incomplete == 0,
        .memory_is_bound = merge->node_count > 0 && merge->node_count < merge->job->count,
        .cpu_quality = merge_total_quality(merge, COLUMN_CPU_NS),
        .efficiency = merge->facts.efficiency};
    if (job_is_rank(&row->run->job)) {
        row->merged = merge->findings;
        merge->findings = (struct findings){0};
    }
    needs_cover(&listing->needs, &merge->needs);
}

/* Runs on their own are each told the whole grant of their batch job or step. */
static bool may_share_grant(const struct job_row *row)
{
    const struct loaded_run *run = row->run;
    return run->job.id && !job_is_rank(&run->job) && run->started_unix_ns > 0 &&
           row->efficiency.cpu.granted > 0 && row->weights.wall_ns != VALUE_UNKNOWN;
}

/* Equal strings are equal pointers. */
static int compare_grants(const struct job_row *a, const struct job_row *b)
{
    int order = COMPARE(may_share_grant(b), may_share_grant(a));
    order = order ? order : COMPARE((uintptr_t)a->run->job.id, (uintptr_t)b->run->job.id);
    order = order ? order : COMPARE((uintptr_t)a->run->job.step, (uintptr_t)b->run->job.step);
    return order ? order : COMPARE((uintptr_t)a->run->host, (uintptr_t)b->run->host);
}

static int by_grant(const void *left, const void *right)
{
    const struct job_row *a = left;
    const struct job_row *b = right;
    int order = compare_grants(a, b);
    return order ? order : COMPARE(a->run->started_unix_ns, b->run->started_unix_ns);
}

static void share_idle_time(struct job_row *rows, size_t count, uint64_t span_ns)
{
    double idle_ns = rows->efficiency.cpu.granted / (double)rows->weights.wall_ns * (double)span_ns;
    double wall_ns = 0;
    for (size_t i = 0; i < count; i++) {
        idle_ns -= rows[i].efficiency.cpu.used;
        wall_ns += (double)rows[i].weights.wall_ns;
    }
    for (size_t i = 0; i < count; i++) {
        struct use *cpu = &rows[i].efficiency.cpu;
        cpu->granted =
            cpu->used + (idle_ns > 0 ? idle_ns : 0) * (double)rows[i].weights.wall_ns / wall_ns;
    }
}

/* Commands that ran side by side in one grant are charged once for it, by their time. */
static void share_grants(struct listing *listing)
{
    struct job_row *rows = listing->rows;
    qsort(rows, listing->count, sizeof *rows, by_grant);
    for (size_t first = 0, end = 0; first < listing->count && may_share_grant(&rows[first]);
         first = end) {
        uint64_t from_ns = rows[first].run->started_unix_ns;
        uint64_t to_ns = from_ns + rows[first].weights.wall_ns;
        for (end = first + 1;
             end < listing->count && compare_grants(&rows[first], &rows[end]) == 0 &&
             rows[end].run->started_unix_ns < to_ns;
             end++) {
            to_ns = u64_max(to_ns, rows[end].run->started_unix_ns + rows[end].weights.wall_ns);
        }
        if (end - first > 1) {
            share_idle_time(rows + first, end - first, to_ns - from_ns);
        }
    }
}

static uint64_t idle_ns_of(struct use cpu)
{
    double idle_ns = cpu.granted - cpu.used;
    return !(cpu.granted > 0) || idle_ns >= 0x1p63 ? VALUE_UNKNOWN
           : idle_ns > 0                           ? (uint64_t)idle_ns
                                                   : 0;
}

/* An unknown weight wraps round to come last. */
static int compare_weights(const struct weights *a, const struct weights *b, enum job_order by)
{
    int order = by == JOB_ORDER_WASTE    ? COMPARE(b->idle_cpu_ns + 1, a->idle_cpu_ns + 1)
                : by == JOB_ORDER_MEMORY ? COMPARE(b->memory_bytes + 1, a->memory_bytes + 1)
                : by == JOB_ORDER_TIME   ? COMPARE(b->wall_ns + 1, a->wall_ns + 1)
                                         : 0;
    return order ? order : COMPARE(b->cpu_ns + 1, a->cpu_ns + 1);
}

static int by_row(const void *left, const void *right, void *by)
{
    const struct job_row *a = left;
    const struct job_row *b = right;
    int order = compare_weights(&a->weights, &b->weights, *(enum job_order *)by);
    return order ? order : COMPARE(a->run->order, b->run->order);
}

static int by_group(const void *left, const void *right, void *by)
{
    const struct job_group *a = left;
    const struct job_group *b = right;
    int order = compare_weights(&a->weights, &b->weights, *(enum job_order *)by);
    return order ? order : strcmp(a->key ? a->key : "", b->key ? b->key : "");
}

static struct job_group group_create(const char *key)
{
    return (struct job_group){
        .weights = {VALUE_UNKNOWN, VALUE_UNKNOWN, VALUE_UNKNOWN, VALUE_UNKNOWN}, .key = key};
}

static void add_use(struct use *sum, struct use use, double weight)
{
    sum->used += use.used * weight;
    sum->granted += use.granted * weight;
}

static bool group_add(struct job_group *group, const struct job_row *row)
{
    struct weights *sum = &group->weights;
    const struct weights *own = &row->weights;
    sum->cpu_ns = amount_sum(sum->cpu_ns, own->cpu_ns);
    sum->idle_cpu_ns = amount_sum(sum->idle_cpu_ns, own->idle_cpu_ns);
    sum->wall_ns = amount_sum(sum->wall_ns, own->wall_ns);
    sum->memory_bytes = u64_max(sum->memory_bytes + 1, own->memory_bytes + 1) - 1;
    struct quality partial = {.certainty = CERTAINTY_LOWER_BOUND,
                              .reason = "not every job has a figure"};
    group->cpu_quality = quality_worse(group->cpu_quality,
                                       own->cpu_ns == VALUE_UNKNOWN ? partial : row->cpu_quality);

    group->jobs++;
    group->failed += ending_is_failure(&row->run->ending);
    group->incomplete += !row->complete;
    group->without_grant += own->idle_cpu_ns == VALUE_UNKNOWN;
    double wall_ns = own->wall_ns == VALUE_UNKNOWN ? 0 : (double)own->wall_ns;
    add_use(&group->efficiency.cpu, row->efficiency.cpu, 1);
    add_use(&group->efficiency.gpu, row->efficiency.gpu, 1);
    add_use(&group->efficiency.time, row->efficiency.time, 1);
    add_use(&group->efficiency.memory, row->efficiency.memory,
            wall_ns * (double)u64_max(row->node_count, 1));

    const struct findings *findings = job_row_findings(row);
    bool ok = !findings->failed;
    for (size_t i = 0; ok && i < findings->count; i++) {
        ok = tally_add(&group->findings, findings->items[i].id, 1) != NULL;
    }
    return ok;
}

static const char *key_of(const struct job_row *row, enum job_key by)
{
    const struct loaded_run *run = row->job->runs[0];
    const char *key = by == JOB_KEY_USER      ? run->user
                      : by == JOB_KEY_ACCOUNT ? run->job.account
                      : by == JOB_KEY_NAME    ? run->job.name
                                              : run->program;
    return key && *key ? key : NULL;
}

static bool find_groups(struct listing *listing, enum job_key by, enum job_order order)
{
    struct tally keys = {0};
    listing->groups = calloc(listing->count, sizeof *listing->groups);
    bool ok = listing->groups != NULL;
    for (size_t i = 0; ok && i < listing->count; i++) {
        const char *key = key_of(&listing->rows[i], by);
        const struct tally_entry *entry = tally_add(&keys, key ? key : "", 0);
        if (entry && entry->count == 1) {
            listing->groups[listing->group_count++] = group_create(key);
        }
        ok = entry && group_add(&listing->groups[entry->index], &listing->rows[i]);
    }
    tally_free(&keys);
    for (size_t i = 0; i < listing->group_count; i++) {
        tally_sort(&listing->groups[i].findings);
    }
    if (ok) {
        qsort_r(listing->groups, listing->group_count, sizeof *listing->groups, by_group, &order);
    }
    return ok;
}

static bool add_rows(struct listing *listing, const struct jobs *jobs)
{
    listing->rows = calloc(jobs->count, sizeof *listing->rows);
    bool ok = listing->rows != NULL;
    for (size_t i = 0; ok && i < jobs->count; i++) {
        struct merge merge;
        ok = merge_job(&merge, &jobs->items[i]);
        if (ok) {
            add_row(listing, &merge);
        }
        merge_free(&merge);
    }
    return ok;
}

bool listing_create(struct listing *listing, const struct jobs *jobs,
                    const struct report_request *request)
{
    *listing = (struct listing){.total = group_create(NULL)};
    if (!add_rows(listing, jobs)) {
        return false;
    }
    share_grants(listing);
    for (struct job_row *row = listing->rows; row < listing->rows + listing->count; row++) {
        row->weights.idle_cpu_ns = idle_ns_of(row->efficiency.cpu);
    }
    enum job_order order = request->order;
    qsort_r(listing->rows, listing->count, sizeof *listing->rows, by_row, &order);
    bool ok = true;
    for (size_t i = 0; ok && i < listing->count; i++) {
        ok = group_add(&listing->total, &listing->rows[i]);
    }
    tally_sort(&listing->total.findings);
    order = order == JOB_ORDER_DEFAULT ? JOB_ORDER_WASTE : order;
    return ok && (request->by == JOB_KEY_NONE || find_groups(listing, request->by, order)) &&
           listing_find_scaling(listing);
}

void listing_free(struct listing *listing)
{
    for (size_t i = 0; i < listing->count; i++) {
        findings_free(&listing->rows[i].merged);
    }
    for (size_t i = 0; i < listing->group_count; i++) {
        tally_free(&listing->groups[i].findings);
    }
    tally_free(&listing->total.findings);
    free(listing->rows);
    free(listing->groups);
    free(listing->series);
    free(listing->points);
}
