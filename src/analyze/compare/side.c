#include "side.h"

#include "noise.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool out_of_memory(void)
{
    log_error("out of memory");
    return false;
}

bool side_read_recording(struct side *side, const struct report_request *request)
{
    side->name = input_name(request->inputs);
    side->path = request->inputs->path;
    struct record record;
    int status = reader_open(request->inputs, &request->window, &side->reader);
    while (status >= 0 && (status = reader_next(side->reader, &record)) > 0) {
    }
    side->trials = calloc(1, sizeof *side->trials);
    if (!side->trials) {
        return out_of_memory();
    }
    side->trials->name = side->name;
    side->count = side->commands = 1;
    return status == 0;
}

static const struct member *member_of(const struct side *side, const struct job_runs *job)
{
    return &side->runs.grouping.members[job->runs[0] - side->runs.items];
}

/* A copy would pass for a repeat that had no noise. */
static bool is_copy(const struct side *side, const struct job_runs *job)
{
    for (const struct trial *trial = side->trials; trial < side->trials + side->count; trial++) {
        if (member_is_copy(member_of(side, trial->job), member_of(side, job))) {
            log_warning("%s is left out: it is the same run as %s", job->runs[0]->path,
                        trial->name);
            return true;
        }
    }
    return false;
}

static int by_input(const void *left, const void *right)
{
    const struct job_runs *a = left;
    const struct job_runs *b = right;
    return COMPARE(a->runs[0]->order, b->runs[0]->order);
}

static bool list_trials(struct side *side)
{
    struct jobs *jobs = &side->jobs;
    if (jobs->count > REPEATS_MAX) {
        log_error("%s holds %zu runs, and compare takes at most %d", side->name, jobs->count,
                  REPEATS_MAX);
        return false;
    }
    side->trials = calloc(jobs->count, sizeof *side->trials);
    if (!side->trials) {
        return out_of_memory();
    }
    for (size_t i = 0; i < side->runs.count; i++) {
        if (side->runs.items[i].duplicate) {
            grouping_warn_of_duplicate(&side->runs.grouping.members[i]);
        }
    }
    qsort(jobs->items, jobs->count, sizeof *jobs->items, by_input);
    side->count = 0;
    for (const struct job_runs *job = jobs->items; job < jobs->items + jobs->count; job++) {
        if (!is_copy(side, job)) {
            side->trials[side->count++] = (struct trial){.name = job->runs[0]->path, .job = job};
        }
    }
    if (side->count == 0) {
        log_error("%s holds no run to compare", side->name);
        return false;
    }
    return true;
}

static uint64_t count_ranks(const struct job_runs *job)
{
    const struct job *last = &job->runs[job->count - 1]->job;
    return !job_is_rank(last) ? 0 : last->size != VALUE_UNKNOWN ? last->size : last->rank + 1;
}

static bool is_new_command(const struct side *side, size_t index)
{
    const struct loaded_run *run = side->trials[index].job->runs[0];
    for (size_t i = 0; i < index; i++) {
        const struct loaded_run *earlier = side->trials[i].job->runs[0];
        if (earlier->command == run->command && earlier->width.threads == run->width.threads) {
            return false;
        }
    }
    return true;
}

/* Unrelated runs would pass for noise, and hide any change. Arguments may differ for a good reason,
 * such as a seed or the name of an output. */
static bool check_repeats(struct side *side)
{
    const struct loaded_run *first = side->trials->job->runs[0];
    side->ranks = count_ranks(side->trials->job);
    for (size_t i = 0; i < side->count; i++) {
        const struct loaded_run *run = side->trials[i].job->runs[0];
        uint64_t ranks = count_ranks(side->trials[i].job);
        if (run->program != first->program) {
            log_error("%s does not hold repeats of one command: %s ran '%s', and %s ran '%s'",
                      side->name, first->path, first->command, run->path, run->command);
            return false;
        }
        if (ranks != side->ranks) {
            log_error("%s does not hold repeats of one job: the number of ranks is %" PRIu64
                      " for %s, and %" PRIu64 " for %s",
                      side->name, u64_max(side->ranks, 1), first->path, u64_max(ranks, 1),
                      run->path);
            return false;
        }
        if (is_new_command(side, i) && ++side->commands == 2) {
            log_warning("%s and %s count as repeats, though their %s differ", first->path,
                        run->path, run->command == first->command ? "thread counts" : "arguments");
        }
    }
    return true;
}

bool side_read_folder(struct side *side, const struct report_request *request, const char *path)
{
    side->path = path;
    side->name = strcmp(path, "-") == 0 ? input_name(request->inputs) : path;
    /* Totals need no history, which a list skips. */
    struct report_request list = *request;
    list.order = JOB_ORDER_TIME;
    if (!runs_load(&side->runs, &list) || !jobs_find(&side->jobs, &side->runs)) {
        return out_of_memory();
    }
    if (side->runs.count < request->input_count) {
        log_error("cannot compare %s: not all of it could be read", side->name);
        return false;
    }
    return list_trials(side) && check_repeats(side) &&
           reader_open(member_of(side, side->trials->job)->input, &(struct window){0},
                       &side->reader) >= 0;
}

static void note_ending(struct trial *trial, const struct merge *merge)
{
    const struct loaded_run *worst = merge->first_to_fail;
    for (size_t i = 0; !worst && i < trial->job->count; i++) {
        worst = trial->job->runs[i]->ending.is_complete ? NULL : trial->job->runs[i];
    }
    worst = worst ? worst : trial->job->runs[0];
    trial->name = worst->path;
    trial->ending = worst->ending;
    trial->ending.is_complete = merge->missing == 0 && merge->incomplete == 0;
    trial->missing_ranks = merge->missing;
}

static bool view_job(struct side *side, struct trial *trial, struct run_view *view)
{
    struct merge merge;
    trial->summary =
        merge_job(&merge, trial->job) ? merge_create_summary(&side->runs, &merge) : NULL;
    if (trial->summary) {
        note_ending(trial, &merge);
        json_set(trial->summary, "quality", cJSON_CreateObject());
        *view = (struct run_view){.summary = trial->summary, .layout = *merge.layout};
    }
    for (size_t i = 0; trial->summary && i < layout_count(merge.layout); i++) {
        const char *name = layout_column(merge.layout, i)->name;
        struct quality quality =
            side->ranks > 0 ? merge_total_quality(&merge, i) : run_quality(trial->job->runs[0], i);
        view->layout.has[i] &= !runs_column_is_derived(i);
        view->totals.values[i] = merge_total(&merge, i);
        view->quality[i] = quality;
        if (view->layout.has[i] && quality.certainty == CERTAINTY_LOWER_BOUND) {
            summary_set_lower_bound(trial->summary, name, quality.reason);
        } else if (view->layout.has[i] && quality.certainty == CERTAINTY_ESTIMATE) {
            summary_set_estimate(trial->summary, name, quality.reason);
        }
    }
    trial->gpu_memory_bytes = merge.facts.gpus.most_memory_bytes;
    merge_free(&merge);
    return trial->summary != NULL;
}

bool side_view_trial(struct side *side, size_t index, struct run_view *view)
{
    struct trial *trial = &side->trials[index];
    if (trial->job) {
        return view_job(side, trial, view);
    }
    run_view_decode(view, reader_header(side->reader), reader_summary(side->reader));
    trial->ending = view->ending;
    return true;
}

const struct trial *side_worst_trial(const struct side *side)
{
    const struct trial *failed = NULL;
    for (const struct trial *trial = side->trials; trial < side->trials + side->count; trial++) {
        if (!trial->ending.is_complete) {
            return trial;
        }
        failed = !failed && ending_is_failure(&trial->ending) ? trial : failed;
    }
    return failed ? failed : side->trials;
}

void side_free(struct side *side)
{
    for (size_t i = 0; i < side->count; i++) {
        cJSON_Delete(side->trials[i].summary);
    }
    free(side->trials);
    reader_close(side->reader);
    jobs_free(&side->jobs);
    runs_free(&side->runs);
}
