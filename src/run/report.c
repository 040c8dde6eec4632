#include "state.h"

#include "timem/base/fd.h"
#include "timem/report/sections.h"
#include "timem/report/text_report.h"

#include <string.h>
#include <unistd.h>

static void add_diagnosis(struct text *out, const cJSON *header, const cJSON *summary)
{
    struct text findings = {0};
    section_diagnosis(&findings, header, summary);
    for (const char *line = text_string(&findings); *line;) {
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        text_report_prefix(out, header);
        text_add_bytes(out, line, length);
        line += length;
    }
    text_free(&findings);
}

void run_report(const struct run *run, const cJSON *summary, bool recording_is_whole)
{
    const struct config *config = run->config;
    struct text out = {0};
    /* -q relies on the recording for the totals, so it does not hold if that is damaged. */
    if (!config->quiet || !run->writer || !recording_is_whole) {
        struct text_report report = {run->header, &config->units,
                                     run->writer ? run->output_name.data : NULL,
                                     log_colour_on(STDERR_FILENO)};
        text_report_totals(&out, &report, summary);
        sections_print(&out, summary);
        text_report_notes(&out, run->header, summary);
        add_diagnosis(&out, run->header, summary);
    }
    if (config->advice) {
        section_advice(&out, run->header, summary);
    }
    /* One write, so that the reports of several ranks do not interleave. */
    fd_write_all(STDERR_FILENO, out.data, out.length);
    text_free(&out);
}
