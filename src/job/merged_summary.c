/* A job's ending, totals and tables in the shape of one run's summary record. */
#include "timem/job/job.h"

#include "timem/tables/tables.h"

static void add_totals(cJSON *totals, const struct run_view *view)
{
    cJSON *counters = cJSON_CreateObject();
    for (size_t i = 0; i < layout_count(&view->layout); i++) {
        const struct column *column = layout_column(&view->layout, i);
        if (view->layout.has[i]) {
            json_set(column->is_event ? counters : totals, column->name,
                     json_u64(view->totals.values[i]));
        }
    }
    json_set(totals, "counters", counters);
}

/* The runs' own reasons come first, from the tables, and so stay. */
static void add_reasons(cJSON *summary, const struct run_view *view, const struct spread *spreads)
{
    for (size_t i = 0; i < layout_count(&view->layout); i++) {
        const char *name = layout_column(&view->layout, i)->name;
        struct quality quality = view->quality[i];
        if (!view->layout.has[i]) {
            continue;
        }
        if (quality.certainty == CERTAINTY_UNKNOWN) {
            summary_set_unavailable(summary, name, quality.reason);
        } else if (spreads[i].shortfall) {
            summary_set_lower_bound(summary, name, spreads[i].shortfall);
        }
    }
}

bool job_describe_records(struct job *job, const cJSON *header, const cJSON *summary,
                          struct tables *tables)
{
    if (summary) {
        run_view_decode(&job->view, header, summary);
        return true;
    }
    cJSON *merged = job->merged_summary = cJSON_CreateObject();
    json_set(merged, "type", json_text("summary"));
    json_set(merged, "complete", cJSON_CreateBool(job_row_is_complete(&job->row)));
    json_set(merged, "exit", ending_create_exit(&job->row.ending));
    add_totals(json_object_at(merged, "totals"), &job->view);
    json_object_at(merged, "quality");
    bool ok = merged && (!tables || tables_summarize(tables, merged));
    add_reasons(merged, &job->view, job->spreads);
    job->view.header = header;
    job->view.summary = merged;
    return ok;
}
