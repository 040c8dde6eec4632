/* Sorts a set's runs into launches, and those into attempts and jobs. */
#include "parts.h"

#include "timem/base/array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define RUN_AT(pointer) (*(struct job_run *const *)(pointer))
#define BY_POINTER(a, b) COMPARE((uintptr_t)(a), (uintptr_t)(b))

/* What is known of a launch before the launches are in their final order. */
struct draft {
    size_t same_job; /* a launch of the same job; following these ends at one that names itself */
    size_t first_order; /* in that last one, the lowest of the job's runs */
    uint64_t started_unix_ns;
};

/* Without a start time, as in the original timem's files, a copy is known by its name and totals.
 */
static int compare_names(const struct job_run *a, const struct job_run *b)
{
    const char *ends[] = {strstr(a->path, ".json"), strstr(b->path, ".json")};
    size_t length = ends[0] ? (size_t)(ends[0] - a->path) : strlen(a->path);
    int order = COMPARE(length, ends[1] ? (size_t)(ends[1] - b->path) : strlen(b->path));
    order = order ? order : memcmp(a->path, b->path, length);
    return order ? order : COMPARE(a->values[METRIC_T_NS], b->values[METRIC_T_NS]);
}

/* 0 for two recordings of the same process. The set's equal strings are equal pointers. */
static int compare_processes(const struct job_run *a, const struct job_run *b)
{
    int order = COMPARE(a->started_unix_ns, b->started_unix_ns);
    order = order ? order : COMPARE(a->pid, b->pid);
    order = order ? order : COMPARE(a->job.rank, b->job.rank);
    order = order ? order : BY_POINTER(a->host, b->host);
    order = order ? order : BY_POINTER(a->command, b->command);
    order = order ? order : job_identity_compare_launches(&a->job, &b->job);
    return order || a->started_unix_ns > 0 ? order : compare_names(a, b);
}

/* Of copies, the one that tells most comes first. */
static int by_process(const void *left, const void *right)
{
    const struct job_run *a = RUN_AT(left);
    const struct job_run *b = RUN_AT(right);
    int order = compare_processes(a, b);
    order = order ? order : COMPARE(a->facts.needs.windowed, b->facts.needs.windowed);
    order = order ? order : COMPARE(b->ending.is_complete, a->ending.is_complete);
    if (order == 0 && !a->ending.is_complete) {
        order = COMPARE(b->whole_ns, a->whole_ns);
    }
    return order ? order : COMPARE(a->order, b->order);
}

/* Sorts the set's runs so that copies follow their original, and lists all but the copies. */
static size_t find_originals(struct run_set *set, struct job_run **originals)
{
    size_t count = 0;
    qsort(set->sorted, set->count, sizeof *set->sorted, by_process);
    for (size_t i = 0; i < set->count; i++) {
        struct job_run *run = set->sorted[i];
        if (i > 0 && compare_processes(set->sorted[i - 1], run) == 0) {
            run->standing = STANDING_COPY;
        } else {
            originals[count++] = run;
        }
    }
    return count;
}

static int by_rank(const struct job_run *a, const struct job_run *b)
{
    int order = COMPARE(a->job.rank, b->job.rank);
    return order ? order : COMPARE(a->order, b->order);
}

static int by_launch_key(const void *left, const void *right)
{
    int order = job_identity_compare_launches(&RUN_AT(left)->job, &RUN_AT(right)->job);
    return order ? order : by_rank(RUN_AT(left), RUN_AT(right));
}

static int by_stem(const void *left, const void *right)
{
    const struct job_run *a = RUN_AT(left);
    const struct job_run *b = RUN_AT(right);
    int order = strcmp(a->stem, b->stem);
    order = order ? order : COMPARE(a->started_unix_ns, b->started_unix_ns);
    return order ? order : by_rank(a, b);
}

/* Numbers the launches among ranks whose headers agree. A launch need not have an id, so where a
 * rank occurs twice, a new launch begins with another stem, or when a rank starts again after it
 * has ended. What still collides is a clash. */
static bool number_launches(struct run_set *set, struct job_run **runs, size_t count)
{
    bool repeats = false;
    for (size_t i = 1; i < count; i++) {
        repeats |= runs[i]->job.rank == runs[i - 1]->job.rank;
    }
    if (repeats) {
        qsort(runs, count, sizeof *runs, by_stem);
    }
    struct idmap seen = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct job_run *run = runs[i];
        const struct job_run *earlier = idmap_get(&seen, run->job.rank);
        if (i == 0 || (repeats && strcmp(run->stem, runs[i - 1]->stem) != 0) ||
            (earlier && run->started_unix_ns > earlier->started_unix_ns + earlier->whole_ns)) {
            set->launch_count++;
            idmap_free(&seen, NULL);
            seen = (struct idmap){0};
            earlier = NULL;
        }
        run->launch = set->launch_count - 1;
        run->standing = earlier ? STANDING_CLASH : STANDING_COUNTED;
        ok = !repeats || earlier || idmap_put(&seen, run->job.rank, run);
    }
    idmap_free(&seen, NULL);
    return ok;
}

static bool find_launches(struct run_set *set, struct job_run **runs, size_t count)
{
    bool ok = true;
    qsort(runs, count, sizeof *runs, by_launch_key);
    for (size_t first = 0, end = 1; ok && first < count; first = end++) {
        while (end < count && job_identity_is_rank(&runs[first]->job) &&
               job_identity_is_rank(&runs[end]->job) &&
               job_identity_compare_launches(&runs[first]->job, &runs[end]->job) == 0) {
            end++;
        }
        ok = number_launches(set, runs + first, end - first);
    }
    for (size_t i = 1; i < set->count; i++) {
        if (set->sorted[i]->standing == STANDING_COPY) {
            set->sorted[i]->launch = set->sorted[i - 1]->launch;
        }
    }
    return ok;
}

static struct draft *job_of(struct draft *drafts, size_t launch)
{
    while (drafts[launch].same_job != launch) {
        launch = drafts[launch].same_job = drafts[drafts[launch].same_job].same_job;
    }
    return &drafts[launch];
}

static void join_jobs(struct draft *drafts, size_t launch, size_t other)
{
    struct draft *job = job_of(drafts, launch);
    job_of(drafts, other)->same_job = job->same_job;
}

static int by_job_id(const void *left, const void *right)
{
    const struct job_run *a = RUN_AT(left);
    const struct job_run *b = RUN_AT(right);
    int order = BY_POINTER(a->job.id, b->job.id);
    return order ? order : BY_POINTER(a->user, b->user);
}

/* Launches are one job if they have one user's job id, or if one ran inside the other. */
static bool find_jobs(struct draft *drafts, struct job_run **runs, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        runs[kept] = runs[i];
        kept += !run_is_left_out(runs[i]);
    }
    const struct job_run **outer = calloc(count + 1, sizeof *outer);
    bool ok = outer && nesting_find(runs, kept, outer);
    for (size_t i = 0; ok && i < kept; i++) {
        if (outer[i]) {
            join_jobs(drafts, outer[i]->launch, runs[i]->launch);
        }
    }
    free(outer);
    qsort(runs, kept, sizeof *runs, by_job_id);
    for (size_t i = 0; i < kept; i++) {
        if (i > 0 && runs[i]->job.id && by_job_id(&runs[i - 1], &runs[i]) == 0) {
            join_jobs(drafts, runs[i - 1]->launch, runs[i]->launch);
        }
    }
    for (size_t i = 0; i < kept; i++) {
        struct draft *job = job_of(drafts, runs[i]->launch);
        struct draft *launch = &drafts[runs[i]->launch];
        job->first_order = u64_min(job->first_order, runs[i]->order);
        launch->started_unix_ns = u64_min(launch->started_unix_ns, runs[i]->started_unix_ns);
    }
    return ok;
}

static int by_final_place(const void *left, const void *right, void *context)
{
    const struct job_run *a = RUN_AT(left);
    const struct job_run *b = RUN_AT(right);
    struct draft *drafts = context;
    const struct draft *jobs[] = {job_of(drafts, a->launch), job_of(drafts, b->launch)};
    int order = COMPARE(jobs[0]->first_order, jobs[1]->first_order);
    order = order ? order : BY_POINTER(jobs[0], jobs[1]);
    order = order ? order : COMPARE(a->job.attempt + 1, b->job.attempt + 1);
    order = order ? order
                  : COMPARE(drafts[a->launch].started_unix_ns, drafts[b->launch].started_unix_ns);
    order = order ? order : COMPARE(a->launch, b->launch);
    order = order ? order : COMPARE(run_is_left_out(a), run_is_left_out(b));
    return order ? order : by_rank(a, b);
}

static struct launch list_launch(struct job_run **runs, size_t most, size_t number)
{
    struct launch launch = {.runs = runs, .from_unix_ns = runs[0]->from_unix_ns};
    size_t draft = runs[0]->launch;
    for (size_t i = 0; i < most && runs[i]->launch == draft; i++) {
        runs[i]->launch = number;
        if (run_is_left_out(runs[i])) {
            launch.left_out_count++;
        } else {
            launch.count++;
            launch.from_unix_ns = u64_min(launch.from_unix_ns, runs[i]->from_unix_ns);
            launch.to_unix_ns = u64_max(launch.to_unix_ns, run_end_unix_ns(runs[i]));
        }
    }
    return launch;
}

/* Where the scheduler gives no count, a launch that starts after all others have ended begins a new
 * attempt if the job's age or its time limit says so, or if it repeats one that was cut off. */
static bool begins_attempt(const struct launch *launch, uint64_t from_ns, uint64_t to_ns)
{
    const struct job_run *run = launch->runs[0];
    const struct job_run *before = launch[-1].runs[0];
    const struct allocation *granted = &run->facts.allocation;
    if (run->job.attempt != VALUE_UNKNOWN || before->job.attempt != VALUE_UNKNOWN) {
        return run->job.attempt != before->job.attempt;
    }
    bool was_cut_off = before->facts.outside_signal != 0 || !before->ending.is_complete;
    return launch->from_unix_ns > to_ns &&
           ((granted->before_ns > 0 && granted->before_ns < launch->from_unix_ns - to_ns) ||
            (granted->time_ns > 0 && launch->from_unix_ns - from_ns > granted->time_ns) ||
            (was_cut_off && run->command == before->command));
}

static void find_attempts(struct launch *launches, size_t count)
{
    const struct launch *first = launches;
    struct launch *last_to_end = launches;
    for (struct launch *launch = launches + 1; launch < launches + count; launch++) {
        bool is_new = begins_attempt(launch, first->from_unix_ns, last_to_end->to_unix_ns);
        launch->attempt = launch[-1].attempt + is_new;
        if (!is_new && launch->from_unix_ns < last_to_end->to_unix_ns) {
            launch->has_company = last_to_end->has_company = true;
        }
        first = is_new ? launch : first;
        last_to_end = is_new || launch->to_unix_ns > last_to_end->to_unix_ns ? launch : last_to_end;
    }
}

static bool name_launches(struct run_set *set, struct launch *launches, size_t count)
{
    struct text name = {0};
    bool ok = true;
    for (struct launch *launch = launches; ok && launch < launches + count; launch++) {
        const struct job_run *run = launch->runs[0];
        const char *slash = strrchr(run->path, '/');
        text_truncate(&name, 0);
        if (launches[count - 1].attempt > 0) {
            text_printf(&name, "attempt %" PRIu64 ", ",
                        run->job.attempt != VALUE_UNKNOWN ? run->job.attempt : launch->attempt);
        }
        text_add(&name, run->job.step ? "step " : "");
        text_add_printable(&name, run->job.step ? run->job.step : slash ? slash + 1 : run->path);
        const struct tally_entry *entry = tally_add(&set->strings, text_string(&name), 0);
        ok = entry && !name.failed;
        launch->name = ok ? entry->key : NULL;
    }
    text_free(&name);
    return ok;
}

static bool list_jobs(struct run_set *set, struct draft *drafts)
{
    qsort_r(set->sorted, set->count, sizeof *set->sorted, by_final_place, drafts);
    const struct draft *last_job = NULL;
    for (size_t i = 0, at = 0; i < set->launch_count; i++) {
        const struct draft *job = job_of(drafts, set->sorted[at]->launch);
        if (job != last_job) {
            set->jobs[set->job_count++] = (struct launches){&set->launches[i], 0};
            last_job = job;
        }
        set->jobs[set->job_count - 1].count++;
        set->launches[i] = list_launch(set->sorted + at, set->count - at, i);
        set->launches[i].is_of_ranks =
            job_identity_is_rank(&set->sorted[at]->job) && !set->is_one_run;
        at += set->launches[i].count + set->launches[i].left_out_count;
    }
    bool ok = true;
    for (size_t i = 0, first = 0; ok && i < set->job_count; first += set->jobs[i++].count) {
        if (set->jobs[i].count > 1) {
            find_attempts(set->launches + first, set->jobs[i].count);
            ok = name_launches(set, set->launches + first, set->jobs[i].count);
        }
    }
    return ok;
}

bool run_set_group(struct run_set *set)
{
    size_t room = set->count + 1;
    struct job_run **originals = calloc(room, sizeof *originals);
    struct draft *drafts = calloc(room, sizeof *drafts);
    set->sorted = calloc(room, sizeof *set->sorted);
    bool ok = originals && drafts && set->sorted && run_set_widen(set);
    for (size_t i = 0; ok && i < set->count; i++) {
        set->sorted[i] = set->runs[i];
        drafts[i] = (struct draft){i, SIZE_MAX, UINT64_MAX};
    }
    size_t count = ok ? find_originals(set, originals) : 0;
    ok = ok && find_launches(set, originals, count) && find_jobs(drafts, originals, count);
    set->launches = calloc(set->launch_count + 1, sizeof *set->launches);
    set->jobs = calloc(set->launch_count + 1, sizeof *set->jobs);
    ok = ok && set->launches && set->jobs && list_jobs(set, drafts);
    free(originals);
    free(drafts);
    set->failed |= !ok;
    return ok;
}
