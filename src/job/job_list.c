#include "timem/job/job_list.h"

#include "parts.h"
#include "timem/base/pool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An unknown weight wraps round to come last. */
static int compare_weights(struct weights a, struct weights b, enum job_order by)
{
    int order = by == JOB_ORDER_WASTE    ? COMPARE(weights_waste(b), weights_waste(a))
                : by == JOB_ORDER_MEMORY ? COMPARE(b.memory_bytes + 1, a.memory_bytes + 1)
                : by == JOB_ORDER_TIME   ? COMPARE(b.wall_ns + 1, a.wall_ns + 1)
                                         : 0;
    return order ? order : COMPARE(b.cpu_ns + 1, a.cpu_ns + 1);
}

static int by_row(const void *left, const void *right, void *by)
{
    const struct job_row *a = left;
    const struct job_row *b = right;
    int order = compare_weights(job_row_weights(a), job_row_weights(b), *(enum job_order *)by);
    return order ? order : COMPARE(a->run->order, b->run->order);
}

static int by_group(const void *left, const void *right, void *by)
{
    const struct job_group *a = left;
    const struct job_group *b = right;
    int order = compare_weights(a->weights, b->weights, *(enum job_order *)by);
    return order ? order : strcmp(a->key ? a->key : "", b->key ? b->key : "");
}

static struct job_group group_create(const char *key)
{
    return (struct job_group){
        .weights = {VALUE_UNKNOWN, VALUE_UNKNOWN, VALUE_UNKNOWN, VALUE_UNKNOWN, VALUE_UNKNOWN, NAN},
        .key = key};
}

static void add_use(struct use *sum, struct use use, double weight)
{
    sum->used += use.used * weight;
    sum->granted += use.granted * weight;
}

static void add_figures(struct job_group *group, const struct job_row *row)
{
    struct weights *sum = &group->weights;
    struct weights own = job_row_weights(row);
    sum->cpu_ns = amount_sum(sum->cpu_ns, own.cpu_ns);
    sum->idle_cpu_ns = amount_sum(sum->idle_cpu_ns, own.idle_cpu_ns);
    sum->idle_gpu_ns = amount_sum(sum->idle_gpu_ns, own.idle_gpu_ns);
    sum->idle_memory_byte_seconds =
        sum_known(sum->idle_memory_byte_seconds, own.idle_memory_byte_seconds);
    sum->wall_ns = amount_sum(sum->wall_ns, own.wall_ns);
    sum->memory_bytes = u64_max(sum->memory_bytes + 1, own.memory_bytes + 1) - 1;
    struct quality partial = {.certainty = CERTAINTY_LOWER_BOUND,
                              .reason = "not every job has a figure"};
    group->cpu_quality =
        quality_worse(group->cpu_quality, own.cpu_ns == VALUE_UNKNOWN ? partial : row->cpu_quality);
    double wall_ns = own.wall_ns == VALUE_UNKNOWN ? 0 : (double)own.wall_ns;
    add_use(&group->efficiency.cpu, row->efficiency.cpu, 1);
    add_use(&group->efficiency.gpu, row->efficiency.gpu, 1);
    add_use(&group->efficiency.time, row->efficiency.time, 1);
    add_use(&group->efficiency.memory, row->efficiency.memory,
            wall_ns * (double)u64_max(row->node_count, 1));
}

static bool count_job(struct job_group *group, const struct job_row *row)
{
    group->jobs++;
    group->failed += row->outcome == OUTCOME_FAILED;
    group->incomplete += !job_row_is_complete(row);
    group->unknown += row->outcome == OUTCOME_UNKNOWN;
    group->without_grant += job_row_weights(row).idle_cpu_ns == VALUE_UNKNOWN;
    bool ok = true;
    for (size_t i = 0; ok && i < row->findings.count; i++) {
        ok = tally_add(&group->findings, row->findings.items[i].id, 1) != NULL;
    }
    return ok;
}

static const char *key_of(const struct launch *launch, enum job_key by)
{
    const struct job_run *run = launch->runs[0];
    const char *key = by == JOB_KEY_USER      ? run->user
                      : by == JOB_KEY_ACCOUNT ? run->job.account
                      : by == JOB_KEY_NAME    ? run->job.name
                                              : run->program;
    return key && *key ? key : NULL;
}

const char *job_row_key(const struct job_row *row, enum job_key by)
{
    return key_of(row->main, by);
}

const char *job_row_name(const struct job_row *row)
{
    const char *name = job_row_key(row, JOB_KEY_NAME);
    return name ? name : job_row_key(row, JOB_KEY_PROGRAM);
}

struct grouper {
    struct job_list *list;
    enum job_key by;
    struct tally keys; /* each entry's `sum` is the number of the last job that it counted */
    size_t capacity;
    bool ok; /* memory has not run out */
};

/* Gives the key's group, in which the latest job then counts once. NULL without memory. */
static struct job_group *enter_group(struct grouper *grouper, const char *key,
                                     const struct job_row *row)
{
    struct job_list *list = grouper->list;
    struct tally_entry *entry = tally_add(&grouper->keys, key ? key : "", 0);
    if (!entry || !ARRAY_RESERVE(list->groups, grouper->capacity, entry->index + 1)) {
        return NULL;
    }
    if (entry->index == list->group_count) {
        list->groups[list->group_count++] = group_create(key);
    }
    bool is_counted = entry->sum == list->total.jobs;
    entry->sum = list->total.jobs;
    return is_counted || count_job(&list->groups[entry->index], row) ? &list->groups[entry->index]
                                                                     : NULL;
}

static uint64_t counted_cpu_ns(const struct launch *launch)
{
    uint64_t sum = 0;
    for (struct job_run **run = launch->runs; run < launch->runs + launch->count; run++) {
        sum = amount_sum(sum,
                         (*run)->standing == STANDING_COUNTED ? (*run)->values[COLUMN_CPU_NS] : 0);
    }
    return sum;
}

/* A job's steps may run different programs. Each group then gets its own steps' figures, and a part
 * of the job's idle time that goes by their wall time. */
static bool split_among_groups(struct grouper *grouper, const struct job *job)
{
    const struct job_row *end = job->steps + job->row.launches.count;
    uint64_t idle_ns = job_row_weights(&job->row).idle_cpu_ns;
    double all_ns = 0;
    for (const struct job_row *step = job->steps; step < end; step++) {
        all_ns += (double)step->efficiency.recorded_ns;
    }
    for (const struct job_row *step = job->steps; step < end; step++) {
        struct job_group *group = enter_group(grouper, key_of(step->main, grouper->by), &job->row);
        if (!group) {
            return false;
        }
        struct job_row part = *step;
        part.cpu_ns = step->cpu_ns == VALUE_UNKNOWN ? VALUE_UNKNOWN : counted_cpu_ns(step->main);
        part.efficiency.cpu = (struct use){0};
        if (idle_ns != VALUE_UNKNOWN && part.cpu_ns != VALUE_UNKNOWN && all_ns > 0) {
            double own_idle_ns = (double)idle_ns * (double)step->efficiency.recorded_ns / all_ns;
            part.efficiency.cpu =
                (struct use){(double)part.cpu_ns, (double)part.cpu_ns + own_idle_ns};
        }
        add_figures(group, &part);
    }
    return true;
}

static bool add_to_groups(struct grouper *grouper, const struct job *job)
{
    const char *key = key_of(job->row.main, grouper->by);
    for (size_t i = 0; i < job->row.launches.count; i++) {
        if (key_of(&job->row.launches.items[i], grouper->by) != key) {
            return split_among_groups(grouper, job);
        }
    }
    struct job_group *group = enter_group(grouper, key, &job->row);
    if (group) {
        add_figures(group, &job->row);
    }
    return group != NULL;
}

/* While the rows are still in the order of the set's jobs. */
static bool add_changes(struct grouper *grouper)
{
    struct job_list *list = grouper->list;
    bool ok = changes_find(&list->changes, &list->past);
    for (size_t i = 0; ok && i < list->changes.count; i++) {
        const struct change *change = &list->changes.items[i];
        for (size_t k = 0; ok && k < change->later.count; k++) {
            const char *id = change->findings.items->id;
            struct job_row *row = &list->rows[change->later.items[k].job_number];
            if (!change->later.items[k].is_finished || findings_find(&row->findings, id)) {
                continue;
            }
            findings_add_launch(&row->findings, &change->findings, NULL);
            const char *key = job_row_key(row, grouper->by);
            const struct tally_entry *group = tally_find(&grouper->keys, key ? key : "");
            ok = tally_add(&list->total.findings, id, 1) &&
                 (!group || tally_add(&list->groups[group->index].findings, id, 1));
        }
    }
    return ok;
}

static void add_job(void *context, void *result)
{
    struct grouper *grouper = context;
    struct job_list *list = grouper->list;
    struct job *job = result;
    grouper->ok = grouper->ok && job && count_job(&list->total, &job->row) &&
                  scaling_add(&list->scaling, job) &&
                  past_runs_add(&list->past, job, list->count) &&
                  (grouper->by == JOB_KEY_NONE || add_to_groups(grouper, job));
    if (job) {
        add_figures(&list->total, &job->row);
        needs_cover(&list->needs, &job->facts.needs);
        list->rows[list->count++] = job_keep_row(job);
    }
}

static void create_job(void *grouper, size_t index)
{
    const struct run_set *set = ((struct grouper *)grouper)->list->set;
    pool_leave_for_turn(add_job, job_create(set, set->jobs[index]));
}

bool job_list_create(struct job_list *list, const struct run_set *set, enum job_key by,
                     enum job_order order)
{
    *list = (struct job_list){.set = set,
                              .rows = calloc(set->job_count + 1, sizeof *list->rows),
                              .total = group_create(NULL)};
    struct grouper grouper = {.list = list, .by = by, .ok = list->rows != NULL};
    pool_run(grouper.ok ? set->job_count : 0, "judging job", create_job, &grouper);
    bool ok = grouper.ok && add_changes(&grouper);
    tally_free(&grouper.keys);
    if (!ok) {
        return false;
    }
    qsort_r(list->rows, list->count, sizeof *list->rows, by_row, &order);
    tally_sort(&list->total.findings);
    for (size_t i = 0; i < list->group_count; i++) {
        tally_sort(&list->groups[i].findings);
    }
    if (list->groups) {
        order = order == JOB_ORDER_DEFAULT ? JOB_ORDER_WASTE : order;
        qsort_r(list->groups, list->group_count, sizeof *list->groups, by_group, &order);
    }
    return scaling_finish(&list->scaling);
}

void job_list_free(struct job_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        findings_free(&list->rows[i].findings);
    }
    for (size_t i = 0; i < list->group_count; i++) {
        tally_free(&list->groups[i].findings);
    }
    tally_free(&list->total.findings);
    free(list->rows);
    free(list->groups);
    scaling_free(&list->scaling);
    changes_free(&list->changes);
    past_runs_free(&list->past);
}
