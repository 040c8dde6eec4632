#include "timem/job/past_runs.h"

#include "timem/base/array.h"

#include <stdlib.h>
#include <string.h>

/* Schedulers give these names to any job that has none. */
static bool is_real_name(const struct job_identity *job)
{
    static const char *const defaults[] = {"",   "wrap",        "sbatch", "bash",
                                           "sh", "interactive", "STDIN"};
    return job->name && (job->is_named || !TEXT_IS_AMONG(job->name, defaults));
}

static bool add_run(struct past_runs *runs, const struct job *job, size_t job_number,
                    bool shares_grant)
{
    if (!ARRAY_RESERVE(runs->items, runs->capacity, runs->count + 1)) {
        return false;
    }
    const struct job_run *run = job->row.main->runs[0];
    const struct facts *facts = &job->facts;
    bool has_name = is_real_name(&run->job);
    bool has_grant = !shares_grant && facts->allocation.grantor != GRANTOR_NONE;
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-*): at worst, a needless copy */
    bool differs = memcmp(&facts->needs, &run->facts.needs, sizeof(struct needs)) != 0;
    bool owns_needs = shares_grant || differs;
    struct needs *own = owns_needs ? malloc(sizeof *own) : NULL;
    if (own) {
        *own = facts->needs;
        own->shape.before_ns = shares_grant ? 0 : own->shape.before_ns;
    } else if (owns_needs) {
        return false;
    }
    runs->items[runs->count++] =
        (struct past_run){.name = has_name       ? run->job.name
                                  : run->program ? run->program
                                                 : "(unknown)",
                          .run = run,
                          .job_number = job_number,
                          .has_name = has_name,
                          .shares_job = shares_grant,
                          .is_finished = job->row.outcome <= OUTCOME_UNKNOWN &&
                                         facts->needs.cut_short == CUT_SHORT_NO,
                          .owns_needs = owns_needs,
                          .needs = own ? own : &run->facts.needs,
                          .started_unix_ns = job->row.started_unix_ns,
                          .input_bytes = run->input_bytes,
                          .cpu_ns = job->row.cpu_ns,
                          .cpu_wait_ns = facts->cpu_wait_ns,
                          .storage_wait_ns = facts->activity.storage_wait_ns,
                          .granted_bytes = has_grant ? (double)facts->allocation.memory_bytes : 0,
                          .granted_cpus = has_grant ? facts->allocation.cpus : 0};
    return true;
}

/* A timem inside another inherits TIMEM_NAME, and is then a part of the outer one's run. */
static bool is_run_of_its_own(const struct job *job, const struct launch *launch)
{
    const struct job_run *run = launch->runs[0];
    for (size_t i = 0; run->standing == STANDING_NESTED && i < job->count; i++) {
        if (job->runs[i]->standing == STANDING_COUNTED && job->runs[i]->job.name == run->job.name) {
            return false;
        }
    }
    return run->job.is_named;
}

/* Different programs under one name, as from TIMEM_NAME in a job's script, are parts of one run. */
static bool is_named_as_whole(struct launches all)
{
    const struct job_run *first = all.items->runs[0];
    bool programs_differ = false;
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i].runs[0]->job.name != first->job.name) {
            return false;
        }
        programs_differ |= all.items[i].runs[0]->program != first->program;
    }
    return all.count == 1 || programs_differ;
}

bool past_runs_add(struct past_runs *runs, const struct job *job, size_t job_number)
{
    const struct launches all = job->row.launches;
    if (is_named_as_whole(all)) {
        return add_run(runs, job, job_number, false);
    }
    bool shares_grant = all.count > job->row.attempt_count;
    bool has_unnamed = false;
    bool ok = true;
    for (size_t i = 0; ok && i < all.count; i++) {
        const struct job_run *run = all.items[i].runs[0];
        has_unnamed |= !run->job.is_named;
        if (is_run_of_its_own(job, &all.items[i])) {
            struct job *step = job_create(job->set, launch_alone(&all.items[i]));
            ok = step && add_run(runs, step, job_number, shares_grant);
            job_destroy(step);
        }
    }
    bool is_run = has_unnamed && !job->row.main->runs[0]->job.is_named;
    return ok && (!is_run || add_run(runs, job, job_number, false));
}

bool past_runs_of_set(struct past_runs *runs, const struct run_set *set)
{
    bool ok = true;
    for (size_t i = 0; ok && i < set->job_count; i++) {
        struct job *job = job_create(set, set->jobs[i]);
        ok = job && past_runs_add(runs, job, i);
        job_destroy(job);
    }
    past_runs_sort(runs, past_run_compare_names);
    return ok;
}

int past_run_compare_names(const struct past_run *a, const struct past_run *b)
{
    return strcmp(a->name, b->name);
}

int past_run_compare_work(const struct past_run *a, const struct past_run *b)
{
    int order = past_run_compare_names(a, b);
    order = order ? order : COMPARE((uintptr_t)a->run->user, (uintptr_t)b->run->user);
    order = order ? order : COMPARE(a->has_name, b->has_name);
    return order || a->has_name ? order
                                : COMPARE((uintptr_t)a->run->command, (uintptr_t)b->run->command);
}

static int by_kind_and_date(const void *left, const void *right, void *kind_order)
{
    const struct past_run *a = left;
    const struct past_run *b = right;
    int order = (*(past_run_order **)kind_order)(a, b);
    order = order ? order : COMPARE(a->started_unix_ns, b->started_unix_ns);
    return order ? order : COMPARE(a->run->order, b->run->order);
}

void past_runs_sort(struct past_runs *runs, past_run_order *order)
{
    if (runs->count > 0) {
        qsort_r(runs->items, runs->count, sizeof *runs->items, by_kind_and_date, &order);
    }
}

bool past_runs_next(const struct past_runs *runs, past_run_order *order, struct namesakes *group)
{
    size_t first = group->items ? (size_t)(group->items - runs->items) + group->count : 0;
    size_t end = first;
    while (end < runs->count && order(&runs->items[first], &runs->items[end]) == 0) {
        end++;
    }
    *group = (struct namesakes){end > first ? &runs->items[first] : NULL, end - first};
    return end > first;
}

void past_runs_free(struct past_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++) {
        free(runs->items[i].owns_needs ? (void *)runs->items[i].needs : NULL);
    }
    free(runs->items);
    *runs = (struct past_runs){0};
}
