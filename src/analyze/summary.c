/* `summary` of one run. */
#include "brief.h"
#include "digest.h"
#include "timem/report/figures.h"

#include "timem/analyze/commands.h"

static void add_levels(cJSON *result, const struct digest *digest)
{
    cJSON *peaks = json_object_at(result, "peaks");
    cJSON *means = json_object_at(result, "means");
    double wall_ns = figure_real(digest->view.totals.values[METRIC_T_NS]);
    json_set(means, "cpus",
             wall_ns > 0 ? json_real(figure_real(sample_cpu_ns(&digest->view.totals)) / wall_ns)
                         : cJSON_CreateNull());
    for (size_t id = 0; id < layout_count(digest->layout); id++) {
        const struct column *column = layout_column(digest->layout, id);
        if (digest->layout->has[id] && column->kind != KIND_COUNTER) {
            cJSON *peak = json_object_at(peaks, column->name);
            json_set(peak, "value", json_u64(digest->view.totals.values[id]));
            json_set(peak, "t_ns", json_u64(digest_peak_t_ns(digest, id)));
        }
        if (digest->layout->has[id] && column->kind == KIND_GAUGE) {
            json_set(means, column->name, json_real(digest_mean(digest, id)));
        }
    }
}

static void print_json(struct text *out, const struct digest *digest)
{
    cJSON *result = cJSON_Duplicate(digest->summary, true);
    json_set(result, "header", cJSON_Duplicate(digest->header, true));
    out->failed |= digest->findings.failed;
    json_set(result, "findings", findings_create_json(&digest->findings));
    json_set(result, "efficiency", efficiency_create_json(&digest->facts.efficiency));
    if (!digest->view.is_window) {
        cJSON *advice = needs_create_advice(&digest->facts.needs);
        json_set(result, "advice", advice ? advice : cJSON_CreateNull());
    }
    json_set(json_object_at(result, "quality"), "paused_ns", json_u64(digest->paused_ns));
    add_levels(result, digest);
    json_set(result, "derived", figures_create(&digest->view.totals, &digest->view));
    json_set(result, "phases", phases_create(&digest->phases, &digest->view));
    json_print_indented(out, result);
    text_add(out, "\n");
    cJSON_Delete(result);
}

enum report_status report_summary(const struct report_request *request)
{
    struct reader *reader;
    if (report_open_one(request, "summary", &reader) < 0) {
        return REPORT_TROUBLE;
    }
    struct digest *digest = digest_create(reader);
    if (digest && digest->phases.is_inexact) {
        summary_add_note(digest->summary,
                         "a mark has no sample of its own: its phase starts at a later one");
    }
    struct text out = {0};
    if (digest && request->json) {
        print_json(&out, digest);
    } else if (digest) {
        digest_print(&out, digest, request->all, log_colour_on(fileno(request->out)));
        brief_note_run(request->brief, digest);
    }
    bool written = digest && report_write(request, &out);
    text_free(&out);
    digest_destroy(digest);
    reader_close(reader);
    return written ? REPORT_OK : REPORT_TROUBLE;
}
