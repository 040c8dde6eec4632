#include "state.h"

#include "timem/base/fd.h"
#include "timem/report/findings.h"
#include "timem/report/sections.h"
#include "timem/report/text_report.h"

#include <unistd.h>

static void add_findings(struct text *out, const struct run_view *view)
{
    struct facts facts = facts_of_run(view);
    struct findings findings = {0};
    struct text prefix = {0};
    findings_add(&findings, &facts);
    text_report_prefix(&prefix, view->header);
    findings_print(out, &findings, text_string(&prefix), SEVERITY_WARNING);
    findings_free(&findings);
    text_free(&prefix);
}

void run_report(const struct run *run, const cJSON *summary, bool recording_is_whole)
{
    const struct config *config = run->config;
    struct text out = {0};
    struct run_view view;
    run_view_decode(&view, run->header, summary);
    /* -q relies on the recording for the totals, so it does not hold if that is damaged. */
    if (!config->quiet || !run->writer || !recording_is_whole) {
        struct text_report report = {run->header, &config->units,
                                     run->writer ? run->output_name.data : NULL,
                                     log_colour_on(STDERR_FILENO)};
        text_report_totals(&out, &report, summary);
        sections_print(&out, summary);
        text_report_notes(&out, run->header, summary);
        add_findings(&out, &view);
    }
    if (config->advice) {
        needs_print_run_advice(&out, &view);
    }
    /* One write, so that the reports of several ranks do not interleave. */
    fd_write_all(STDERR_FILENO, out.data, out.length);
    text_free(&out);
}
