#include "../brief.h"
#include "listing.h"
#include "merge.h"

#include "timem/base/wording.h"
#include "timem/report/screen.h"

static void finish_text(struct text *out, const struct runs *runs)
{
    int unreadable = cJSON_GetArraySize(runs->unreadable);
    if (unreadable > 0) {
        text_printf(screen_next_part(out), "Left out: %d file%s that could not be read\n",
                    unreadable, plural((uint64_t)unreadable));
    }
    screen_finish(out);
}

static void print_ranks_json(struct text *out, cJSON *summary, const struct runs *runs,
                             const struct needs *needs)
{
    cJSON *advice = needs_create_advice(needs);
    json_set(summary, "advice", advice ? advice : cJSON_CreateNull());
    json_set(summary, "unreadable", cJSON_Duplicate(runs->unreadable, true));
    json_print_indented(out, summary);
    text_add(out, "\n");
}

static bool summarize_ranks(struct text *out, struct runs *runs, const struct job_runs *job,
                            const struct report_request *request)
{
    struct merge merge;
    bool ok = merge_job(&merge, job) && job_tables_settle(&runs->tables, job, request);
    cJSON *summary = ok ? merge_create_summary(runs, &merge) : NULL;
    if (summary && request->json) {
        merge_describe(summary, &merge);
    }
    ok = summary && job_tables_summarize(&runs->tables, summary);
    if (ok && request->json) {
        print_ranks_json(out, summary, runs, &merge.needs);
    } else if (ok) {
        brief_note_job(request->brief, &merge);
        merge_print(out, runs, &merge, request->all);
        sections_print(screen_next_part(out), summary);
        finish_text(out, runs);
    }
    cJSON_Delete(summary);
    merge_free(&merge);
    out->failed |= !ok;
    return report_write(request, out);
}

static bool summarize_jobs(struct text *out, struct runs *runs, const struct jobs *jobs,
                           const struct report_request *request)
{
    for (size_t i = 0; i < runs->count; i++) {
        if (runs->items[i].duplicate) {
            grouping_warn_of_duplicate(&runs->grouping.members[i]);
        }
    }
    struct listing listing = {0};
    bool written = false;
    if (!runs_forget_histories(runs) || !listing_create(&listing, jobs, request)) {
        log_error("out of memory");
    } else if (request->json) {
        written = listing_write_json(&listing, request, runs->unreadable);
    } else if (request->csv) {
        written = listing_write_csv(&listing, request);
    } else {
        brief_note_jobs(request->brief, jobs);
        listing_print(out, &listing, request);
        finish_text(out, runs);
        written = report_write(request, out);
    }
    listing_free(&listing);
    return written;
}

/* A folder may hold one ordinary run, which has a fuller summary of its own. */
static bool is_one_ordinary_run(const struct report_request *request, const struct runs *runs)
{
    return request->input_count == 1 && runs->count == 1 && !job_is_rank(&runs->items[0].job);
}

enum report_status report_summary_many(const struct report_request *request)
{
    struct runs runs;
    struct jobs jobs = {0};
    struct text out = {0};
    bool ok = runs_load(&runs, request);
    bool wants_list = request_wants_list(request);
    if (ok && !wants_list && is_one_ordinary_run(request, &runs)) {
        runs_free(&runs);
        return report_summary(request);
    }
    bool written = false;
    if (!ok || !jobs_find(&jobs, &runs)) {
        log_error("out of memory");
    } else if (jobs.count == 1 && !wants_list && job_is_rank(&jobs.items[0].runs[0]->job)) {
        written = summarize_ranks(&out, &runs, &jobs.items[0], request);
    } else if (jobs.count > 0) {
        written = summarize_jobs(&out, &runs, &jobs, request);
    }
    size_t unreadable = request->input_count - runs.count;
    text_free(&out);
    jobs_free(&jobs);
    runs_free(&runs);
    return report_conclude(request, written ? REPORT_OK : REPORT_TROUBLE, unreadable);
}
