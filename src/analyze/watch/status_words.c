/* The words for a job's status that the screen and the plain lines share. */
#include "status.h"

#include "timem/base/wording.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define NAME_COLUMNS_MAX 30

const char *resource_label(enum resource resource)
{
    static const char *const labels[RESOURCE_COUNT] = {"CPU",     "Memory", "GPU",
                                                       "GPU mem", "Read",   "Written"};
    return labels[resource];
}

struct human resource_human(enum resource resource, double value)
{
    struct human human = human_bytes(value);
    if (isnan(value) || resource == RESOURCE_MEMORY || resource == RESOURCE_GPU_MEMORY) {
        return human;
    }
    if (resource == RESOURCE_CPU || resource == RESOURCE_GPU) {
        double count = resource == RESOURCE_GPU ? value / 100 : value;
        snprintf(human.text, sizeof human.text, "%.*f", count < 99.995 ? 2 : 0, fmin(count, 1e18));
    } else {
        size_t length = strlen(human.text);
        snprintf(human.text + length, sizeof human.text - length, "/s");
    }
    return human;
}

void usage_print(struct text *out, enum resource resource, struct usage usage)
{
    text_add(out, resource_human(resource, usage.used).text);
    if (usage.granted > 0 && (resource == RESOURCE_CPU || resource == RESOURCE_GPU)) {
        text_printf(out, " of %.6g",
                    resource == RESOURCE_GPU ? usage.granted / 100 : usage.granted);
    } else if (usage.granted > 0) {
        text_printf(out, " of %s", resource_human(resource, usage.granted).text);
    }
}

void rank_status_print_name(struct text *out, const struct rank_status *rank)
{
    text_printf(out, "rank %" PRIu64, rank->member->job.rank);
    if (rank->member->host) {
        text_add(out, " on ");
        wording_add_short(out, rank->member->host, NAME_COLUMNS_MAX);
    }
}

void job_status_print_name(struct text *out, const struct job_status *job)
{
    const struct member *first = job->ranks->member;
    if (!first->job.id) {
        text_add_printable(out, job->count > 1 ? first->stem : first->input->path);
        return;
    }
    wording_add_short(out, first->job.id, NAME_COLUMNS_MAX);
    if (first->job.step) {
        text_add(out, ".");
        wording_add_short(out, first->job.step, NAME_COLUMNS_MAX);
    }
    if (first->job.name) {
        text_add(out, " (");
        wording_add_short(out, first->job.name, NAME_COLUMNS_MAX);
        text_add(out, ")");
    }
}

static void print_ending(struct text *out, const struct job_status *job)
{
    size_t failed = 0;
    size_t incomplete = 0;
    for (size_t i = 0; i < job->count; i++) {
        const struct ending *ending = &job->ranks[i].run->content.facts.ending;
        failed += ending_is_failure(ending);
        incomplete += !ending->is_complete;
    }
    struct human time = human_duration((double)job->t_ns);
    if (job->count == 1 && !incomplete) {
        ending_print(out, &job->ranks->run->content.facts.ending);
        text_printf(out, ", after %s", time.text);
        return;
    }
    text_printf(out, "%s after %s", incomplete ? "breaks off" : "ended", time.text);
    if (failed > 0) {
        text_printf(out, "; %zu rank%s failed", failed, plural(failed));
    }
}

void job_status_print_state(struct text *out, const struct job_status *job)
{
    if (job->state == RANK_ENDED) {
        print_ending(out, job);
        return;
    }
    const struct run_content *first = &job->ranks->run->content;
    const struct allocation *granted = &first->facts.allocation;
    bool is_sampled = first->period_ns > 0 || job->ranks->state == RANK_ENDED;
    text_printf(out, "%s %s",
                job->state == RANK_SILENT ? "last seen at"
                : is_sampled              ? "running for"
                                          : "not sampled since",
                human_duration((double)job->t_ns).text);
    if (granted->time_ns > 0 && job->state == RANK_RUNNING && is_sampled) {
        uint64_t left_ns = u64_excess(u64_excess(granted->time_ns, granted->before_ns), job->t_ns);
        text_printf(out, ", with %s of %s left", human_duration((double)left_ns).text,
                    human_duration((double)granted->time_ns).text);
    }
    if (job->counts[RANK_ENDED] > 0) {
        text_printf(out, "; %zu rank%s ended", job->counts[RANK_ENDED],
                    plural(job->counts[RANK_ENDED]));
    }
}

void job_status_print_phase(struct text *out, const struct job_status *job)
{
    const struct run_content *content = &job->phase_of->content;
    text_printf(out, "%s, for %s", content->phase.data,
                human_duration((double)u64_excess(content->t_ns, content->phase_from_ns)).text);
    if (job->phase_count < job->marking_count) {
        text_printf(out, " (%zu of %zu ranks)", job->phase_count, job->counts[job->state]);
    }
}

void job_status_print_gaps(struct text *out, const struct job_status *job)
{
    size_t silent = job->counts[RANK_SILENT];
    if (silent > 0) {
        const struct rank_status *first = job->ranks;
        while (first->state != RANK_SILENT) {
            first++;
        }
        text_add(out, silent > 1 ? "The files" : "The file");
        if (silent < job->count) {
            text_add(out, " of ");
            rank_status_print_name(out, first);
        }
        if (silent < job->count && silent > 1) {
            text_printf(out, " and %zu more", silent - 1);
        }
        text_printf(out,
                    " stopped growing %s ago, without an end: the job was killed or suspended, or "
                    "the file system is slow\n",
                    human_duration((double)job->silence_ns).text);
    }
    if (job->missing > 0) {
        text_printf(out, "The figures leave out %" PRIu64 " rank%s with no file here\n",
                    job->missing, plural(job->missing));
    }
}
