/* The `summary` command. */
#include "summary.h"

#include "list_csv.h"
#include "timem/base/clock.h"
#include "timem/base/duration.h"
#include "timem/base/terminal.h"
#include "timem/base/wording.h"
#include "timem/report/render.h"

static void add_unreadable(struct document *document, const cJSON *unreadable)
{
    size_t count = (size_t)cJSON_GetArraySize(unreadable);
    document_start_part(document, PART_NOTES);
    if (count > 0) {
        document_line(document, NULL, "Left out: %zu file%s that could not be read", count,
                      plural(count));
    }
    document_data(document, "unreadable", cJSON_Duplicate(unreadable, true));
}

/* "--from -7d" on jobs that are all shorter than that is meant as "last week". */
static bool mistakes_window_for_period(const struct run_set *set, const char *from)
{
    uint64_t reach_ns;
    bool is_mistake =
        from && *from == '-' && duration_parse(from + 1, &reach_ns) && reach_ns >= 86400 * NS_PER_S;
    for (size_t i = 0; is_mistake && i < set->count; i++) {
        is_mistake = set->runs[i]->facts.needs.wall_ns < reach_ns / 2;
    }
    if (is_mistake) {
        log_error("--from chooses a part of each run; to choose jobs by date, give --since %s",
                  from + 1);
    }
    return is_mistake;
}

bool summary_read(struct summary *summary, const struct report_request *request,
                  struct report_scope scope)
{
    const struct run_set *set = &summary->loaded.set;
    if (!summary->loaded.request) {
        load_inputs(&summary->loaded, request);
    }
    if (set->job_count == 1 && !request_wants_list(request)) {
        summary->job = load_described_job(&summary->loaded, set->jobs[0]);
    } else if (set->job_count > 0 && !mistakes_window_for_period(set, request->window.from)) {
        run_set_warn_of_left_out(set);
        bool by_waste = scope.is_for_page && request->order == JOB_ORDER_DEFAULT;
        job_list_create(&summary->list, set, request->by,
                        by_waste ? JOB_ORDER_WASTE : request->order);
    }
    if (summary->job) {
        report_of_job(&summary->document, summary->job, scope);
    } else if (summary->list.count > 0) {
        report_of_list(&summary->document, &summary->list, request->by, scope);
    } else {
        return false;
    }
    if (!set->is_one_run) {
        add_unreadable(&summary->document, summary->loaded.unreadable);
    }
    return true;
}

void summary_free(struct summary *summary)
{
    document_clear(&summary->document);
    job_destroy(summary->job);
    job_list_free(&summary->list);
    load_free(&summary->loaded);
}

static bool flush(const void *request, struct text *out)
{
    return report_write(request, out);
}

enum report_status report_summary(const struct report_request *request)
{
    bool is_text = !request->json && !request->csv;
    struct report_scope scope = {
        .all = request->all && is_text, .with_data = request->json, .jobs = SCREEN_ROWS};
    struct summary summary = {0};
    struct text out = {0};
    bool ok = summary_read(&summary, request, scope);
    if (ok && request->json) {
        ok = render_json(&out, &summary.document, flush, request);
    } else if (ok && request->csv) {
        ok = list_write_csv(&summary.list, request);
    } else if (ok) {
        struct terminal terminal = terminal_detect(fileno(request->out));
        render_text(&out, &summary.document,
                    &(struct text_style){.all = request->all,
                                         .colour = terminal.colour,
                                         .utf8 = terminal.utf8,
                                         .option_name = "--all"});
    }
    ok = ok && report_write(request, &out);
    size_t unreadable = (size_t)cJSON_GetArraySize(summary.loaded.unreadable);
    text_free(&out);
    summary_free(&summary);
    return report_conclude(request, ok ? REPORT_OK : REPORT_TROUBLE, unreadable);
}
