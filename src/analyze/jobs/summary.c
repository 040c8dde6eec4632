#include "heaviest.h"
#include "merge.h"

#include "timem/base/wording.h"

static void finish_json(struct text *out, cJSON *result, const struct runs *runs,
                        const struct needs *needs)
{
    cJSON *advice = needs_create_advice(needs);
    json_set(result, "advice", advice ? advice : cJSON_CreateNull());
    json_set(result, "unreadable", cJSON_Duplicate(runs->unreadable, true));
    json_print_indented(out, result);
    text_add(out, "\n");
}

/* `summary` may be NULL. */
static void finish_text(struct text *out, const cJSON *summary, const struct runs *runs,
                        const struct needs *needs, const char *scope)
{
    int unreadable = cJSON_GetArraySize(runs->unreadable);
    if (unreadable > 0) {
        text_printf(out, "\nLeft out: %d file%s that could not be read\n", unreadable,
                    plural((uint64_t)unreadable));
    }
    text_add(out, "\n");
    sections_print(out, summary);
    needs_print_advice(out, needs, scope);
}

static bool summarize_ranks(struct text *out, struct runs *runs, const struct job_runs *job,
                            const struct report_request *request)
{
    struct merge merge;
    runs_merge_quality(runs);
    cJSON *summary = merge_job(&merge, job) ? merge_create_json(runs, &merge) : NULL;
    bool ok = summary && job_tables_summarize(&runs->tables, job, request, summary);
    if (ok && request->json) {
        finish_json(out, summary, runs, &merge.needs);
    } else if (ok) {
        merge_print(out, runs, &merge);
        finish_text(out, summary, runs, &merge.needs,
                    merge.node_count > 0 ? " (memory per node)" : " (memory per rank)");
    }
    cJSON_Delete(summary);
    merge_free(&merge);
    return ok;
}

static bool summarize_jobs(struct text *out, const struct runs *runs, const struct jobs *jobs,
                           bool json)
{
    for (size_t i = 0; i < runs->count; i++) {
        if (runs->items[i].duplicate) {
            grouping_warn_of_duplicate(&runs->grouping.members[i]);
        }
    }
    struct heaviest table;
    bool ok = heaviest_create(&table, jobs);
    if (ok && json) {
        cJSON *result = heaviest_create_json(&table);
        finish_json(out, result, runs, &table.needs);
        cJSON_Delete(result);
    } else if (ok) {
        heaviest_print(out, &table);
        finish_text(out, NULL, runs, &table.needs, " (to fit every run)");
    }
    heaviest_free(&table);
    return ok;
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
    if (ok && is_one_ordinary_run(request, &runs)) {
        runs_free(&runs);
        return report_summary(request);
    }
    ok = ok && jobs_find(&jobs, &runs);
    if (ok && jobs.count == 1 && job_is_rank(&jobs.items[0].runs[0]->job)) {
        ok = summarize_ranks(&out, &runs, &jobs.items[0], request);
    } else if (ok && jobs.count > 0) {
        ok = summarize_jobs(&out, &runs, &jobs, request->json);
    }
    out.failed |= !ok;
    bool written = report_write(request, &out) && jobs.count > 0;
    size_t unreadable = request->input_count - runs.count;
    text_free(&out);
    jobs_free(&jobs);
    runs_free(&runs);
    return report_conclude(request, written ? REPORT_OK : REPORT_TROUBLE, unreadable);
}
