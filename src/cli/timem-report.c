/* timem-report: reads recordings. */
#include "json_memory.h"
#include "timem-report-options.h"

#include "timem/analyze/output.h"
#include "timem/analyze/period.h"
#include "timem/base/progress.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool shows_progress(const struct invocation *invocation, bool writes_to_terminal)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0 &&
           !(invocation->format && writes_to_terminal);
}

/* A pprof profile is gzipped under any name. */
static bool needs_gzip(const struct invocation *invocation)
{
    const char *path = invocation->request.output_path;
    return path && text_has_suffix(path, ".gz") && invocation->run != report_export_pprof;
}

static enum report_status run(const struct invocation *invocation, struct inputs *inputs)
{
    struct report_request request = invocation->request;
    struct report_output output;
    bool writes_recording = invocation->run == report_repair ||
                            invocation->run == report_export_json ||
                            invocation->run == report_export_jsonl;
    if (report_output_would_destroy(request.output_path, inputs, writes_recording) ||
        !period_choose(&request.period, inputs) ||
        !report_output_open(&output, request.output_path, needs_gzip(invocation))) {
        return REPORT_TROUBLE;
    }
    request.inputs = inputs->items;
    request.input_count = inputs->count;
    request.paths = invocation->paths;
    request.base_count = inputs->first_count;
    request.out = output.stream;

    report_command command = invocation->run;
    if (command == report_summary && !request.json && !request.csv &&
        report_names_page(request.output_path)) {
        command = report_plot;
    }
    bool writes_to_terminal = isatty(fileno(output.file));
    progress_allow(shows_progress(invocation, writes_to_terminal));
    inputs->shows_notes_itself =
        (command == report_summary && !request.json && inputs->count == 1 && !inputs->has_folder &&
         !request_wants_list(&request)) ||
        command == report_repair;

    enum report_status status = REPORT_TROUBLE;
    if (invocation->format && invocation->format->is_binary && writes_to_terminal) {
        log_error("%s is a binary format: give -o FILE, or pipe it to a program",
                  invocation->format->name);
    } else if (invocation->format && inputs->count > 1 && command != report_export_json &&
               command != report_export_jsonl) {
        status = report_export_several(&request, command);
    } else {
        status = command(&request);
    }
    progress_clear();
    bool kept = report_output_close(&output, status != REPORT_TROUBLE);
    return kept && status != REPORT_PARTIAL ? status : REPORT_TROUBLE;
}

int main(int argc, char **argv)
{
    log_configure("timem-report", 0, true);
    json_memory_install();
    struct invocation invocation;
    enum report_status status = invocation_parse(&invocation, argc, argv);
    if (status == REPORT_OK && invocation.watch.paths) {
        progress_allow(invocation.watch.once && shows_progress(&invocation, false));
        status = report_watch(&invocation.watch);
    } else if (status == REPORT_OK && invocation.run) {
        struct inputs inputs = {.recursive = invocation.recursive};
        progress_allow(shows_progress(&invocation, false));
        status =
            inputs_add(&inputs, invocation.paths) < 0 ? REPORT_TROUBLE : run(&invocation, &inputs);
        inputs_free(&inputs);
    }
    invocation_free(&invocation);
    return (int)status;
}
