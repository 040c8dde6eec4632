/* Builds a job from its launches: how it ended, then its totals and nodes, then its findings. */
#include "parts.h"
#include "timem/job/site.h"

#include <stdlib.h>
#include <string.h>

/* An unfinished rank with less than this share of the longest one's time is behind the others. */
#define EVEN_SHARE 0.9

bool job_is_of_ranks(const struct job *job)
{
    return job->row.launches.count == 1 && job->row.launches.items->is_of_ranks;
}

bool job_is_lone_run(const struct job *job)
{
    return job->row.launches.count == 1 && !job->row.launches.items->is_of_ranks;
}

/* As the launcher gave it, or else as far as the highest rank shows. */
static uint64_t launch_size(const struct launch *launch)
{
    const struct job_identity *last = &launch->runs[launch->count - 1]->job;
    return !launch->is_of_ranks ? 1 : last->size != VALUE_UNKNOWN ? last->size : last->rank + 1;
}

bool launch_next_missing(const struct launch *launch, size_t *cursor, uint64_t *first,
                         uint64_t *last)
{
    uint64_t size = launch_size(launch);
    while (launch->is_of_ranks && *cursor <= launch->count) {
        size_t gap = (*cursor)++;
        uint64_t end = gap < launch->count ? u64_min(launch->runs[gap]->job.rank, size) : size;
        *first = gap > 0 ? launch->runs[gap - 1]->job.rank + 1 : 0;
        if (*first < end) {
            *last = end - 1;
            return true;
        }
    }
    return false;
}

static bool list_runs(struct job *job)
{
    const struct launches all = job->row.launches;
    for (const struct launch *launch = all.items; launch < all.items + all.count; launch++) {
        job->count += launch->count;
        job->left_out_count += launch->left_out_count;
    }
    job->runs = calloc(job->count + job->left_out_count + 1, sizeof *job->runs);
    size_t next[] = {0, job->count};
    for (size_t i = 0; job->runs && i < all.count; i++) {
        const struct launch *launch = &all.items[i];
        for (size_t k = 0; k < launch->count + launch->left_out_count; k++) {
            job->runs[next[k >= launch->count]++] = launch->runs[k];
        }
    }
    return job->runs != NULL;
}

/* Finds the launch with the most CPU time, and the widest. */
static void find_main(struct job_row *row)
{
    double most_ns = -1;
    for (size_t i = 0; i < row->launches.count; i++) {
        const struct launch *launch = &row->launches.items[i];
        double cpu_ns = 0;
        for (size_t k = 0; k < launch->count; k++) {
            cpu_ns += (double)amount_sum(0, launch->runs[k]->values[COLUMN_CPU_NS]);
        }
        if (cpu_ns > most_ns) {
            most_ns = cpu_ns;
            row->main = launch;
        }
        if (launch_size(launch) > row->size) {
            row->size = launch_size(launch);
            row->found = launch->count;
        }
    }
}

static void count_endings(struct job_row *row, const struct launch *launch,
                          const struct job_run **worst)
{
    size_t cursor = 0;
    for (uint64_t first, last; launch_next_missing(launch, &cursor, &first, &last);) {
        row->missing = sum_or_unknown(row->missing, last - first + 1);
    }
    for (size_t i = 0; i < launch->count; i++) {
        const struct job_run *run = launch->runs[i];
        enum outcome outcome = ending_is_failure(&run->ending) ? OUTCOME_FAILED
                               : !run->ending.is_complete      ? OUTCOME_INCOMPLETE
                               : run->ending.code != 0         ? OUTCOME_UNKNOWN
                                                               : OUTCOME_SUCCEEDED;
        row->failed += outcome == OUTCOME_FAILED;
        row->incomplete += !run->ending.is_complete;
        row->unknown += outcome == OUTCOME_UNKNOWN;
        if (!*worst || outcome > row->outcome ||
            (outcome == OUTCOME_FAILED && run_end_unix_ns(run) < run_end_unix_ns(*worst))) {
            row->outcome = outcome;
            *worst = run;
        }
    }
}

static void find_ending(struct job_row *row)
{
    const struct launch *end = row->launches.items + row->launches.count;
    const struct job_run *worst = NULL;
    for (const struct launch *launch = row->launches.items; launch < end; launch++) {
        if (launch->attempt == end[-1].attempt) {
            count_endings(row, launch, &worst);
        }
    }
    row->run = worst && row->outcome == OUTCOME_FAILED ? worst : row->main->runs[0];
    row->ending = (worst ? worst : row->run)->ending;
    if (row->missing > 0 && row->outcome != OUTCOME_FAILED) {
        row->outcome = OUTCOME_INCOMPLETE;
        row->ending = (struct ending){.code = -1};
    }
}

/* An attempt lasts from its first start to its last end. Gives the longest. */
static uint64_t find_attempts(struct job_row *row)
{
    const struct launch *end = row->launches.items + row->launches.count;
    uint64_t longest_ns = 0;
    for (const struct launch *first = row->launches.items, *next = first; first < end;
         first = next) {
        uint64_t to_ns = 0;
        for (; next < end && next->attempt == first->attempt; next++) {
            to_ns = u64_max(to_ns, next->to_unix_ns);
        }
        uint64_t span_ns = u64_min(u64_excess(to_ns, first->from_unix_ns), NEEDS_AMOUNT_MAX);
        row->attempt_count++;
        row->wall_ns = amount_sum(row->wall_ns, span_ns);
        longest_ns = u64_max(longest_ns, span_ns);
    }
    const struct launch *first = row->launches.items;
    row->started_unix_ns = first->runs[0]->started_unix_ns;
    for (size_t i = 1; i < first->count; i++) {
        row->started_unix_ns = u64_min(row->started_unix_ns, first->runs[i]->started_unix_ns);
    }
    return longest_ns;
}

/* The files of a running job arrive unevenly, and a rank that is only behind would look idle. */
static void drop_unfair_findings(struct job *job)
{
    static const char *const ids[] = {"imbalance", "serial", "idle_cpus", "gpu_underused"};
    bool is_uneven = false;
    for (size_t i = 0; i < job->count; i++) {
        const struct facts *rank = &job->runs[i]->facts;
        is_uneven |= !rank->ending.is_complete &&
                     (double)rank->needs.wall_ns < EVEN_SHARE * (double)job->facts.needs.wall_ns;
    }
    for (size_t i = 0; is_uneven && i < ARRAY_LENGTH(ids); i++) {
        findings_drop(&job->row.findings, ids[i]);
    }
}

static bool judge_lone_run(struct job *job)
{
    job->facts = job->runs[0]->facts;
    findings_add_launch(&job->row.findings, &job->runs[0]->findings, NULL);
    return job_find_nodes(job, &job->facts.needs);
}

static bool judge_ranks(struct job *job)
{
    struct job_row *row = &job->row;
    struct needs needs = {.cut_short = row->missing > 0 ? CUT_SHORT_INCOMPLETE : CUT_SHORT_NO};
    job->rank_facts = calloc(job->count, sizeof *job->rank_facts);
    if (!job->rank_facts) {
        return false;
    }
    /* The first rank to fail speaks for the others if it can, and otherwise the lowest. */
    findings_add_rank(&row->findings, &row->run->findings, row->run->job.rank, row->run->host);
    for (size_t i = 0; i < job->count; i++) {
        const struct job_run *run = job->runs[i];
        job->rank_facts[i] = &run->facts;
        needs_cover(&needs, &run->facts.needs);
        if (run != row->run) {
            findings_add_rank(&row->findings, &run->findings, run->job.rank, run->host);
        }
    }
    if (!job_find_nodes(job, &needs)) {
        return false;
    }
    shape_count_nodes(&needs, job);
    job->facts = facts_of_job(job->rank_facts, job->count, row->missing, &needs);
    findings_add(&row->findings, &job->facts);
    drop_unfair_findings(job);
    return true;
}

static struct job *create(const struct run_set *set, struct launches launches);

static bool judge_steps(struct job *job, uint64_t longest_attempt_ns)
{
    const struct launches all = job->row.launches;
    struct step_sums *sums = step_sums_create(all.count);
    job->steps = calloc(all.count, sizeof *job->steps);
    bool ok = sums && job->steps;
    for (size_t i = 0; ok && i < all.count; i++) {
        struct job *step = create(job->set, launch_alone(&all.items[i]));
        ok = step != NULL;
        if (step) {
            step_sums_add(sums, job, step);
            findings_add_launch(&job->row.findings, &step->row.findings, all.items[i].name);
            site_apply(&step->row.findings);
            job->steps[i] = job_keep_row(step);
        }
    }
    job->facts.needs.wall_ns = longest_attempt_ns;
    ok = ok && job_find_nodes(job, &job->facts.needs) && step_sums_finish(sums, job);
    free(sums);
    if (ok) {
        findings_add(&job->row.findings, &job->facts);
    }
    return ok;
}

static void finish(struct job *job)
{
    struct job_row *row = &job->row;
    uint64_t high = job->facts.needs.memory_high_bytes;
    row->wall_ns = job_total(job, METRIC_T_NS);
    row->cpu_ns = job_total(job, COLUMN_CPU_NS);
    row->cpu_quality = job_total_quality(job, COLUMN_CPU_NS);
    row->memory_high_bytes = high > 0 ? high : VALUE_UNKNOWN;
    row->efficiency = job->facts.efficiency;
    job->view.is_window = job->facts.needs.windowed;
    job->view.ending = row->ending;
    job->view.job = row->main->runs[0]->job;
    job->view.job.step = job->steps ? NULL : job->view.job.step;
    job->view.allocation = job->facts.allocation;
}

static struct job *create(const struct run_set *set, struct launches launches)
{
    struct job *job = malloc(sizeof *job);
    if (!job) {
        return NULL;
    }
    /* Most of the view is room for columns that few runs have, and is best left untouched. */
    memset(job, 0, offsetof(struct job, view) + offsetof(struct run_view, layout));
    job->set = set;
    job->row.launches = launches;
    find_main(&job->row);
    find_ending(&job->row);
    uint64_t longest_attempt_ns = find_attempts(&job->row);
    bool ok = list_runs(job) && job_find_totals(job) &&
              (job_is_lone_run(job)   ? judge_lone_run(job)
               : job_is_of_ranks(job) ? judge_ranks(job)
                                      : judge_steps(job, longest_attempt_ns));
    if (!ok || job->row.findings.failed) {
        job_destroy(job);
        return NULL;
    }
    finish(job);
    return job;
}

struct job *job_create(const struct run_set *set, struct launches launches)
{
    struct job *job = create(set, launches);
    if (job) {
        site_apply(&job->row.findings);
    }
    return job;
}

struct job *job_of_run(const cJSON *header, const cJSON *summary)
{
    struct run_set *set = calloc(1, sizeof *set);
    if (!set) {
        return NULL;
    }
    set->is_one_run = true;
    struct job *job = run_set_add(set, 0, "", header, summary) && run_set_group(set)
                          ? job_create(set, set->jobs[0])
                          : NULL;
    if (job) {
        job->own_set = set;
        job_describe_records(job, header, summary, NULL);
    } else {
        run_set_free(set);
        free(set);
    }
    return job;
}

struct job_row job_keep_row(struct job *job)
{
    struct job_row row = job->row;
    job->row.findings = (struct findings){0};
    job_destroy(job);
    return row;
}

void job_destroy(struct job *job)
{
    if (!job) {
        return;
    }
    for (size_t i = 0; job->steps && i < job->row.launches.count; i++) {
        findings_free(&job->steps[i].findings);
    }
    findings_free(&job->row.findings);
    cJSON_Delete(job->merged_summary);
    free(job->steps);
    free(job->runs);
    free(job->spreads);
    free(job->shares);
    free(job->nodes);
    free(job->rank_facts);
    if (job->own_set) {
        run_set_free(job->own_set);
        free(job->own_set);
    }
    free(job);
}
