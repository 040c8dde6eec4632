/* Plain lines, for a pipe or a log: a job's figures when it has moved on, and all else once. */
#include "frame.h"

#include "timem/model/amount.h"

#include <inttypes.h>
#include <math.h>

struct teller {
    struct text *out;
    struct tally *said;
    struct text subject; /* tells one job or file from the others */
    struct text prefix;
};

/* Whether what was last said on that topic was other than `version`, which is then remembered. */
static bool is_news(struct teller *teller, const char *topic, uint64_t version)
{
    size_t length = teller->subject.length;
    text_printf(&teller->subject, "\n%s", topic);
    struct tally_entry *entry = tally_add(teller->said, text_string(&teller->subject), 0);
    text_truncate(&teller->subject, length);
    bool differs = entry && entry->sum != version;
    if (differs) {
        entry->sum = version;
    }
    return differs;
}

static void print_figures(struct teller *teller, const struct job_status *job)
{
    struct text *out = teller->out;
    text_add(out, text_string(&teller->prefix));
    job_status_print_state(out, job);
    for (enum resource resource = 0; job->state != RANK_ENDED && resource < RESOURCE_COUNT;
         resource++) {
        if (!isnan(job->usage[resource].used)) {
            text_printf(out, "; %s ", resource_label(resource));
            usage_print(out, resource, job->usage[resource]);
        }
    }
    if (job->phase_of && job->state != RANK_ENDED) {
        text_add(out, "; phase ");
        job_status_print_phase(out, job);
    }
    text_add(out, "\n");
}

static void tell_of_job(struct teller *teller, const struct job_status *job)
{
    text_truncate(&teller->subject, 0);
    text_printf(&teller->subject, "%s\n%" PRIu64, job->ranks->run->input.path,
                job->ranks->member->started_unix_ns);
    /* Each is asked, so that each is remembered. */
    bool has_moved = is_news(teller, "time", job->t_ns + 1);
    if (is_news(teller, "ended", job->counts[RANK_ENDED]) || has_moved) {
        print_figures(teller, job);
    }
    bool is_silent =
        is_news(teller, "silent", job->counts[RANK_SILENT]) && job->counts[RANK_SILENT];
    if ((is_news(teller, "missing", job->missing) && job->missing) || is_silent) {
        text_add(teller->out, text_string(&teller->prefix));
        job_status_print_gaps(teller->out, job);
    }
    for (size_t i = 0; i < job->findings.count; i++) {
        struct finding *finding = &job->findings.items[i];
        if (is_news(teller, finding->id, finding->severity + 1U)) {
            findings_print(teller->out, &(struct findings){.items = finding, .count = 1},
                           text_string(&teller->prefix), SEVERITY_NOTE);
        }
    }
}

void frame_print_news(struct text *out, const struct frame *frame, struct tally *said)
{
    const struct watchlist *list = frame->list;
    struct teller teller = {.out = out, .said = said};
    for (size_t i = 0; i < list->count; i++) {
        const char *problem = watchlist_problem(list, i);
        if (problem && !watched_run_has_ended(list->runs[i])) {
            text_truncate(&teller.subject, 0);
            text_add_printable(&teller.subject, list->runs[i]->input.path);
            if (is_news(&teller, problem, 1)) {
                text_printf(out, "%s: %s\n", text_string(&teller.subject), problem);
            }
        }
    }
    if (frame->job_count == 0 && !watchlist_has_ended(list) && is_news(&teller, "nothing", 1)) {
        text_add(out, "No recording yet\n");
    }
    for (size_t i = 0; list->looked_count == list->count && i < frame->job_count; i++) {
        text_truncate(&teller.prefix, 0);
        if (frame->job_count > 1) {
            job_status_print_name(&teller.prefix, &frame->jobs[i]);
            text_add(&teller.prefix, ": ");
        }
        tell_of_job(&teller, &frame->jobs[i]);
    }
    text_free(&teller.subject);
    text_free(&teller.prefix);
}
