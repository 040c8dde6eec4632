#include "side.h"

#include "timem/base/noise.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static struct repeat create_repeat(const struct side *side, const struct launch *launch)
{
    struct job *job = job_create(&side->loaded.set, launch_alone(launch));
    const struct job_run *named = job->row.run;
    for (size_t i = 0; job->row.failed == 0 && named->ending.is_complete && i < job->count; i++) {
        named = job->runs[i]->ending.is_complete ? named : job->runs[i];
    }
    struct repeat repeat = {job, named->path, named->ending, job->row.missing};
    repeat.ending.is_complete = job_row_is_complete(&job->row);
    return repeat;
}

static bool is_new_command(const struct side *side, size_t index)
{
    const struct job_run *run = side->repeats[index].job->runs[0];
    for (size_t i = 0; i < index; i++) {
        const struct job_run *earlier = side->repeats[i].job->runs[0];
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
    const struct job *first_job = side->repeats->job;
    const struct job_run *first = first_job->runs[0];
    for (size_t i = 0; i < side->count; i++) {
        const struct job *job = side->repeats[i].job;
        const struct job_run *run = job->runs[0];
        if (run->program != first->program) {
            log_error("%s does not hold repeats of one command: %s ran '%s', and %s ran '%s'",
                      side->name, first->path, first->command, run->path, run->command);
            return false;
        }
        if (job->row.size != first_job->row.size) {
            log_error("%s does not hold repeats of one job: the number of ranks is %" PRIu64
                      " for %s, and %" PRIu64 " for %s",
                      side->name, first_job->row.size, first->path, job->row.size, run->path);
            return false;
        }
        if (is_new_command(side, i) && ++side->commands == 2) {
            log_warning("%s and %s count as repeats, though their %s differ", first->path,
                        run->path, run->command == first->command ? "thread counts" : "arguments");
        }
    }
    side->ranks = job_is_of_ranks(first_job) ? first_job->row.size : 0;
    return true;
}

static int badness(const struct repeat *repeat)
{
    return !repeat->ending.is_complete ? 2 : ending_is_failure(&repeat->ending);
}

static bool list_repeats(struct side *side)
{
    const struct run_set *set = &side->loaded.set;
    if (set->launch_count > REPEATS_MAX) {
        log_error("%s holds %zu runs, and compare takes at most %d", side->name, set->launch_count,
                  REPEATS_MAX);
        return false;
    }
    run_set_warn_of_left_out(set);
    struct repeat *worst = side->repeats = calloc(set->launch_count, sizeof *side->repeats);
    *worst = create_repeat(side, set->launches);
    for (side->count = 1; side->count < set->launch_count; side->count++) {
        struct repeat *repeat = &side->repeats[side->count];
        *repeat = create_repeat(side, &set->launches[side->count]);
        worst = badness(repeat) > badness(worst) ? repeat : worst;
    }
    struct launches launch = worst->job->row.launches;
    job_destroy(worst->job);
    worst->job = load_described_job(&side->loaded, launch);
    side->worst = worst;
    return worst->job != NULL;
}

bool side_read(struct side *side, const struct report_request *request, const char *path,
               size_t first, size_t count)
{
    if (count == 0) {
        log_error("%s holds no run", path);
        return false;
    }
    side->request = *request;
    side->request.inputs += first;
    side->request.input_count = count;
    side->is_one_of_two_files = request->input_count == 2;
    /* A rank's file is a run of its own only against another file, not against a whole job. */
    side->request.paths = side->is_one_of_two_files ? request->paths : NULL;
    side->path = side->is_one_of_two_files ? side->request.inputs->path : path;
    side->name = strcmp(path, "-") == 0 ? input_name(side->request.inputs) : side->path;
    load_inputs(&side->loaded, &side->request);
    bool is_whole = side->loaded.set.count == count;
    if (!is_whole && count > 1) {
        log_error("cannot compare %s: not all of it could be read", side->name);
    }
    return is_whole && list_repeats(side) && check_repeats(side);
}

void side_free(struct side *side)
{
    for (size_t i = 0; i < side->count; i++) {
        job_destroy(side->repeats[i].job);
    }
    free(side->repeats);
    load_free(&side->loaded);
}
