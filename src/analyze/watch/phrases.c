#include "phrases.h"

#include "timem/base/wording.h"
#include "timem/report/figures.h"
#include "timem/report/report.h"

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

struct human usage_human(enum resource resource, struct usage usage)
{
    struct human human = resource_human(resource, usage.used);
    char *end = human.text + strlen(human.text);
    size_t room = sizeof human.text - strlen(human.text);
    if (usage.granted > 0 && (resource == RESOURCE_CPU || resource == RESOURCE_GPU)) {
        snprintf(end, room, " of %.6g", usage.granted / (resource == RESOURCE_GPU ? 100 : 1));
    } else if (usage.granted > 0) {
        snprintf(end, room, " of %.12s", human_bytes(usage.granted).text);
    }
    return human;
}

const char *usage_mark(const struct live_job *job, enum resource resource)
{
    return job->state != LIVE_ENDED   ? ""
           : resource == RESOURCE_CPU ? quality_sign(job->row->cpu_quality)
           : job->row->peak.exact     ? ""
                                      : "<=";
}

void print_job_name(struct text *out, const struct live_job *job)
{
    const struct job_run *first = job->runs->run;
    if (!first->job.id) {
        text_add_printable(out, job->count > 1 ? first->stem : first->path);
        return;
    }
    wording_add_short(out, first->job.id, NAME_COLUMNS_MAX);
    if (first->job.step && job->row->launches.count == 1) {
        text_add(out, ".");
        wording_add_short(out, first->job.step, NAME_COLUMNS_MAX);
    }
    if (first->job.name) {
        text_add(out, " (");
        wording_add_short(out, first->job.name, NAME_COLUMNS_MAX);
        text_add(out, ")");
    }
}

static struct text *last_text(struct document *document)
{
    return &document->blocks[document->count - 1].text;
}

void say_rank(struct document *document, const struct job_run *run)
{
    if (!job_identity_is_rank(&run->job)) {
        document_say(document, "%s", run->program ? run->program : run->path);
    } else {
        document_say(document, "rank %" PRIu64, run->job.rank);
    }
    if (run->host) {
        document_say(document, " on ");
        wording_add_short(last_text(document), run->host, NAME_COLUMNS_MAX);
    }
}

static void say_outcome(struct document *document, const struct live_job *job)
{
    const struct job_row *row = job->row;
    struct human time = human_duration(figure_real(row->wall_ns));
    if (job->count == 1 && job_row_is_complete(row)) {
        ending_print(last_text(document), &row->ending);
        document_say(document, ", after %s", time.text);
        return;
    }
    document_say(document, "%s after %s", job_row_is_complete(row) ? "ended" : "incomplete",
                 time.text);
    if (row->outcome != OUTCOME_SUCCEEDED) {
        document_say(document, "; ");
        report_say_outcome(document, row);
    }
}

void say_state(struct document *document, const struct live_job *job)
{
    if (job->state == LIVE_ENDED) {
        say_outcome(document, job);
        return;
    }
    const struct run_content *first = &job->first->file->content;
    const struct allocation *granted = &job->first->run->facts.allocation;
    bool is_sampled = first->period_ns > 0;
    document_say(document, "%s %s",
                 job->state == LIVE_SILENT ? "last seen at"
                 : is_sampled              ? "running for"
                                           : "not sampled since",
                 human_duration((double)job->t_ns).text);
    if (granted->time_ns > 0 && job->state == LIVE_RUNNING && is_sampled) {
        uint64_t left_ns = u64_excess(u64_excess(granted->time_ns, granted->before_ns),
                                      u64_excess(job->t_ns, job->first->offset_ns));
        document_say(document, ", with %s of %s left", human_duration((double)left_ns).text,
                     human_duration((double)granted->time_ns).text);
    }
    if (job->counts[LIVE_ENDED] > 0) {
        document_say(document, "; %zu rank%s ended", job->counts[LIVE_ENDED],
                     plural(job->counts[LIVE_ENDED]));
    }
}

void say_phase(struct document *document, const struct live_job *job)
{
    const struct run_content *run = job->phase_of;
    document_say(document, "%s, for %s", run->phase.data,
                 human_duration((double)u64_excess(run->t_ns, run->phase_from_ns)).text);
    if (job->phase_count < job->marking_count) {
        document_say(document, " (%zu of %zu ranks)", job->phase_count, job->counts[job->state]);
    }
}

void add_silence_line(struct document *document, const struct live_job *job, const char *prefix)
{
    size_t silent = job->counts[LIVE_SILENT];
    if (silent == 0) {
        return;
    }
    const struct live_run *first = job->runs;
    while (first->state != LIVE_SILENT) {
        first++;
    }
    document_line(document, NULL, "%sThe file%s", prefix, plural(silent));
    if (silent < job->count) {
        document_say(document, " of ");
        say_rank(document, first->run);
    }
    if (silent < job->count && silent > 1) {
        document_say(document, " and %zu more", silent - 1);
    }
    document_say(document,
                 " stopped growing %s ago: the job was killed or suspended, or the file system is "
                 "slow",
                 human_duration((double)job->silence_ns).text);
}

void add_missing_line(struct document *document, const struct live_job *job, const char *prefix)
{
    if (job->row->missing > 0) {
        document_line(document, NULL,
                      "%sThe figures leave out %" PRIu64 " rank%s with no file here", prefix,
                      job->row->missing, plural(job->row->missing));
    }
}
