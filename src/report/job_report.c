/* The order of a job's report. */
#include "parts.h"

#include "timem/base/clock.h"
#include "timem/tables/tables.h"

void report_add_usage(struct document *document, const struct job *job, bool all)
{
    document_start_part(document, PART_FIGURES);
    report_add_gauges(document, job);
    report_add_time_shares(document, job);
    if (job_is_lone_run(job)) {
        report_add_run_figures(document, &job->view, all);
    } else {
        report_add_job_figures(document, job, all);
    }
    report_add_core_lines(document, job);
}

void report_add_tables(struct document *document, const cJSON *summary)
{
    document_start_part(document, PART_TABLES);
    struct table table = {0};
    for (size_t number = 0; tables_tabulate(&table, summary, number); number++) {
        document_table(document, &table);
    }
}

/* A command that failed at once, and not for lack of memory, never began its work, so its request
 * would mislead. The request's reasons are the lines with a label. */
static void shorten_request(struct document *document, size_t first, const struct needs *needs,
                            bool is_brief)
{
    bool failed = needs->cut_short == CUT_SHORT_FAILED && needs->memory.floor_bytes == 0;
    bool is_useless = needs->wall_ns < NS_PER_S && (is_brief || failed);
    for (struct block *block = document->blocks + first; block < document->blocks + document->count;
         block++) {
        block->is_minor |=
            is_useless || (is_brief && block->kind == BLOCK_LINE && block->label.length > 0);
    }
}

void report_of_job(struct document *document, const struct job *job, struct report_scope scope)
{
    const struct run_view *view = &job->view;
    bool is_lone = job_is_lone_run(job);
    report_add_heading(document, job);
    document_start_part(document, PART_FINDINGS);
    document_findings(document, &job->row.findings, SEVERITY_NOTE);
    report_add_absent_runs(document, job, scope.all);
    report_add_usage(document, job, scope.all);
    bool asks_why = cJSON_IsTrue(json_get(json_get(view->header, "config"), "why"));
    if (asks_why) {
        report_add_highlights(document, job);
    }
    if (is_lone) {
        report_add_columns(document, view, scope.all);
        report_add_sparklines(document, view, scope.all);
    } else {
        report_add_steps(document, job);
        report_add_spreads(document, job, scope.all);
        report_add_rank_times(document, job);
    }
    report_add_left_out_runs(document, job);
    size_t request = document->count;
    report_add_request(document, job);
    shorten_request(document, request, &job->facts.needs, scope.is_request_brief);
    if (is_lone) {
        report_add_phases(document, view, scope.all);
    }
    size_t first_table = document->count;
    report_add_tables(document, view->summary);
    for (size_t i = first_table; i < document->count; i++) {
        document->blocks[i].is_minor |= asks_why && !scope.with_tables;
    }
    if (is_lone) {
        report_add_notes(document, view, scope.all);
    }
    if (scope.with_data) {
        report_add_job_data(document, job);
    }
}
