/* Plain lines, for a pipe or a log: a job's figures whenever it has moved on, and all else once. */
#include "views.h"

#include "timem/report/render.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Whether `value` differs from the one last given for this subject and topic, which starts as 0. */
static bool has_changed(struct tally *printed, const char *subject, const char *topic,
                        uint64_t value)
{
    struct text key = {0};
    text_printf(&key, "%s\n%s", subject, topic);
    struct tally_entry *entry = tally_add(printed, key.data, 0);
    text_free(&key);
    bool differs = entry->sum != value;
    entry->sum = value;
    return differs;
}

static void add_figures(struct document *document, const struct live_job *job, const char *prefix)
{
    document_line(document, NULL, "%s", prefix);
    say_state(document, job);
    for (enum resource resource = 0; job->state != LIVE_ENDED && resource < RESOURCE_COUNT;
         resource++) {
        if (!isnan(job->usage[resource].used)) {
            document_say(document, "; %s %s", resource_label(resource),
                         usage_human(resource, job->usage[resource]).text);
        }
    }
    if (job->phase_of) {
        document_say(document, "; phase ");
        say_phase(document, job);
    }
}

static void print_job(struct text *out, const struct live_job *job, const char *prefix,
                      struct tally *printed)
{
    struct document document = {0};
    struct text subject = {0};
    text_printf(&subject, "%s\n%" PRIu64, job->runs->run->path, job->runs->run->started_unix_ns);
    /* Both calls must be made, since each also stores its value. */
    bool has_moved = has_changed(printed, subject.data, "time", job->t_ns + 1);
    size_t ended = job->count - job->counts[LIVE_RUNNING] - job->counts[LIVE_SILENT];
    if (has_changed(printed, subject.data, "ended", ended) || has_moved) {
        add_figures(&document, job, prefix);
    }
    if (has_changed(printed, subject.data, "silent", job->counts[LIVE_SILENT])) {
        add_silence_line(&document, job, prefix);
    }
    if (has_changed(printed, subject.data, "missing", job->row->missing)) {
        add_missing_line(&document, job, prefix);
    }
    for (size_t i = 0; i < job->row->findings.count; i++) {
        const struct finding *finding = &job->row->findings.items[i];
        if (has_changed(printed, subject.data, finding->id, finding->severity + 1U)) {
            document_add(&document, BLOCK_FINDING, NULL)->finding = finding;
        }
    }
    render_text(out, &document, &(struct text_style){.prefix = prefix});
    document_clear(&document);
    text_free(&subject);
}

void watch_log_print(struct text *out, const struct watchlist *list, struct tally *printed)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct watched_run *run = list->runs[i];
        const char *problem = watchlist_problem(list, i);
        if (problem && !watched_run_has_ended(run) && has_changed(printed, run->path, problem, 1)) {
            text_add_printable(out, run->path);
            text_printf(out, ": %s\n", problem);
        }
    }
    if (list->looked_count < list->count) {
        return;
    }
    if (list->set.job_count == 0 && !watchlist_has_ended(list) && has_changed(printed, "", "", 1)) {
        text_add(out, "No recording yet\n");
    }
    for (size_t i = 0; i < list->set.job_count; i++) {
        struct live_job job = live_job_of(list, &list->jobs[i]);
        struct text prefix = {0};
        if (list->set.job_count > 1) {
            print_job_name(&prefix, &job);
            text_add(&prefix, ": ");
        }
        print_job(out, &job, text_string(&prefix), printed);
        text_free(&prefix);
        free(job.runs);
    }
    if (watchlist_awaits_ranks(list) && has_changed(printed, "", AWAITING_RANKS, 1)) {
        text_add(out, AWAITING_RANKS "\n");
    }
}
