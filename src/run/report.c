#include "output_name.h"
#include "state.h"

#include "timem/base/fd.h"
#include "timem/base/terminal.h"
#include "timem/report/render.h"
#include "timem/report/report.h"
#include "timem/report/report_format.h"
#include "timem/report/text_report.h"
#include "timem/run/columns.h"

#include <string.h>
#include <unistd.h>

/* A name that some run could have is only warned of, so that one script serves every node. */
static bool check_format(const struct config *config, const char *format)
{
    struct layout possible = {0};
    for (size_t i = 0; i < config->event_count; i++) {
        struct column column = column_of_event(config->events[i]);
        layout_add(&possible, &column);
    }
    run_list_columns(&possible);
    struct text fault = {0};
    struct text unknown = {0};
    report_format_list_absent(&unknown, format, &possible);
    bool is_good = report_format_check(format, &fault) && unknown.length == 0;
    if (fault.length > 0) {
        source_refuse(config, "--report-format: %s", fault.data);
    } else if (unknown.length > 0) {
        source_refuse(config,
                      "--report-format: no total is called %s; see --list-metrics, and name "
                      "counters with -e",
                      unknown.data);
    }
    text_free(&fault);
    text_free(&unknown);
    return is_good;
}

bool run_check_report(const struct config *config)
{
    if ((config->report == REPORT_CLASSIC || config->report == REPORT_DEFAULT) && !config->debug &&
        !config->output) {
        log_info("-v gives diagnostics; for the report of GNU time's -v, use --report gnu");
    }
    return config->report != REPORT_FORMAT || check_format(config, config->report_format) ||
           config->best_effort;
}

void run_warn_of_absent_totals(const struct run *run)
{
    if (run->config->report != REPORT_FORMAT) {
        return;
    }
    struct text names = {0};
    report_format_list_absent(&names, run->config->report_format, &run->layout);
    if (names.length > 0) {
        log_warning("--report-format: this run does not measure %s, so null is printed; see "
                    "timem-metrics(7)",
                    names.data);
    }
    text_free(&names);
}

bool run_open_report_file(struct run *run)
{
    const struct config *config = run->config;
    struct report_file *file = &run->report_file;
    if (!config->report_file) {
        return true;
    }
    const char *fault =
        output_name_fill(config->report_file, config, &run->job, run->context.pid, &file->name);
    const char *name = fault ? config->report_file : text_string(&file->name);
    int error = fault ? 0 : report_file_open(file);
    if (error) {
        fault = strerror(-error);
    } else if (!fault && run->writer && report_file_is(file, run->output_name.data)) {
        fault = "it is the recording";
    }
    if (fault) {
        source_refuse(config, "cannot report to '%s': %s", name, fault);
        report_file_close(file);
    }
    return !fault || config->best_effort;
}

static void print_classic(struct text *out, const struct run *run, const struct run_view *view,
                          struct document *document, bool colour)
{
    struct text_report report = {run->header, &run->config->units,
                                 run->writer ? run->output_name.data : NULL, colour};
    text_report_totals(out, &report, view->summary);
    report_add_tables(document, view->summary);
    report_add_classic_notes(document, view);
}

static bool goes_to_terminal(const struct report_file *file)
{
    return file->name.length ? file->is_open && isatty(file->fd) : isatty(STDERR_FILENO);
}

static void print_formatted(struct text *out, const struct run *run, const struct run_view *view,
                            const char *format)
{
    const struct config *config = run->config;
    /* Otherwise the time covers more than the command, or timem is not its parent. */
    bool is_like_gnu_time = !config->wait_all && !config->pid;
    struct format_input input = {
        .view = view,
        .command = config->command,
        .usage = is_like_gnu_time ? &run->reaper.command_usage : NULL,
        .tells_failure = !config->quiet,
        .for_terminal = goes_to_terminal(&run->report_file),
    };
    struct text doubts = {0};
    report_format_print(out, &doubts, format, &input);
    char *rest = doubts.data;
    for (const char *line; (line = strsep(&rest, "\n")) && *line;) {
        log_warning("%s", line);
    }
    text_free(&doubts);
}

static enum report_style choose_style(const struct run *run, bool recording_is_whole)
{
    const struct config *config = run->config;
    enum report_style style = config->report;
    if (style == REPORT_DEFAULT) {
        style = goes_to_terminal(&run->report_file) ? REPORT_SUMMARY : REPORT_CLASSIC;
    }
    if (style == REPORT_GNU || style == REPORT_FORMAT) {
        return style;
    }
    if (run->child.exec_error) {
        return REPORT_NONE;
    }
    /* Silence relies on the recording for the totals, so it does not hold if that is damaged. */
    if (config->output && (!run->writer || !recording_is_whole)) {
        return style == REPORT_NONE ? REPORT_CLASSIC : style;
    }
    return config->quiet && config->output && !config->report_file ? REPORT_NONE : style;
}

/* One write, so that the reports of several ranks do not interleave. */
static void deliver(struct report_file *file, const struct text *report)
{
    if (file->name.length && report->length) {
        int error = report_file_append(file, report);
        if (!error) {
            return;
        }
        log_error("cannot report to '%s': %s; the report follows", file->name.data,
                  strerror(-error));
    }
    fd_write_all(STDERR_FILENO, report->data, report->length);
}

/* Judging takes a tenth of a short run. A command that succeeds at once gives nothing to warn of,
 * unless a recording has had its cgroup read. */
static bool needs_judging(const struct run *run, enum report_style style)
{
    bool is_trivial = run->reaper.command_status == 0 && !run->config->output &&
                      run->sampler.last.values[METRIC_T_NS] < SHORT_COMMAND_NS;
    return run->config->advice || style == REPORT_SUMMARY ||
           (style == REPORT_CLASSIC && !is_trivial);
}

void run_report(struct run *run, const cJSON *summary, bool recording_is_whole)
{
    enum report_style style = choose_style(run, recording_is_whole);
    if (style == REPORT_NONE && !run->config->advice) {
        return;
    }
    bool colour = !run->report_file.name.length && log_colour_on(STDERR_FILENO);
    struct text out = {0};
    struct text prefix = {0};
    struct document document = {0};
    bool is_judged = needs_judging(run, style);
    struct job *job = is_judged ? job_of_run(run->header, summary) : NULL;
    struct run_view unjudged;
    const struct run_view *view = job ? &job->view : &unjudged;
    if (!is_judged) {
        run_view_decode(&unjudged, run->header, summary);
    }
    text_report_prefix(&prefix, run->header);
    if (is_judged && !job) {
        log_error("no report: out of memory");
    } else if (style == REPORT_SUMMARY) {
        text_add(&out, "\n");
        const struct config *config = run->config;
        report_of_job(&document, job,
                      (struct report_scope){.with_tables = !config->why_is_alone,
                                            .is_request_brief =
                                                !config->advice &&
                                                (config->why || config->report == REPORT_DEFAULT)});
    } else if (style == REPORT_CLASSIC) {
        print_classic(&out, run, view, &document, colour);
        if (job) {
            document_findings(&document, &job->row.findings, SEVERITY_WARNING);
        }
    } else if (style != REPORT_NONE) {
        print_formatted(&out, run, view,
                        style == REPORT_GNU ? report_format_verbose : run->config->report_format);
    }
    if (job && run->config->advice && style != REPORT_SUMMARY && !run->child.exec_error) {
        report_add_request(&document, job);
    }
    render_text(
        &out, &document,
        &(struct text_style){.colour = colour,
                             .utf8 = terminal_detect(STDERR_FILENO).utf8,
                             .prefix = style == REPORT_SUMMARY ? NULL : text_string(&prefix)});
    document_clear(&document);
    job_destroy(job);
    text_free(&prefix);
    deliver(&run->report_file, &out);
    text_free(&out);
}
