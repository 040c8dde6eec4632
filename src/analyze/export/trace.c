/* Runs as trace events: metrics as counter tracks, and phases, signals, processes and calls. */
#include "trace_events.h"

#include "timem/analyze/commands.h"
#include "timem/base/wording.h"
#include "timem/model/job_identity.h"
#include "timem/model/run_view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define COMMAND_WIDTH_MAX 200

/* Groups are numbered from above every real pid, because a viewer puts a row whose tid equals a
 * group's pid into that group. */
#define FIRST_GROUP 10000000

/* The groups of each run, and then the rows of its first group. */
enum {
    GROUP_RUN,
    GROUP_PROCESSES,
    GROUP_CALLS,
    GROUPS
};
enum {
    ROW_PHASES = 1,
    ROW_EVENTS
};

struct traced_run {
    struct json_stream *trace;
    uint64_t first_pid;
    struct trace_processes processes;
    char *phase;
    uint64_t phase_from_ns;
    uint64_t end_ns;
    bool has_calls;
};

static struct trace_row row_of(const struct traced_run *run, uint64_t group, uint64_t tid)
{
    return (struct trace_row){run->first_pid + group, tid};
}

static void end_phase(struct traced_run *run, uint64_t t_ns)
{
    if (run->phase && t_ns > run->phase_from_ns) {
        trace_events_span(run->trace, row_of(run, GROUP_RUN, ROW_PHASES), run->phase,
                          run->phase_from_ns, t_ns, NULL);
    }
    free(run->phase);
    run->phase = NULL;
}

static void add_instant(struct traced_run *run, const char *prefix, const char *name,
                        const cJSON *event)
{
    struct text label = {0};
    text_printf(&label, "%s%s", prefix, name ? name : "?");
    trace_events_instant(run->trace, row_of(run, GROUP_RUN, ROW_EVENTS), text_string(&label),
                         json_get_u64(event, "t_ns"), event);
    text_free(&label);
}

static void add_call(struct traced_run *run, const cJSON *event)
{
    uint64_t t_ns = json_get_u64(event, "t_ns");
    uint64_t latency_ns = json_get_u64(event, "latency_ns");
    uint64_t tid = json_get_u64(event, "tid");
    trace_events_span(run->trace, row_of(run, GROUP_CALLS, tid > INT32_MAX ? 0 : tid),
                      json_get_text(event, "syscall"), t_ns,
                      t_ns + (latency_ns > INT64_MAX ? 0 : latency_ns), event);
    run->has_calls = true;
}

static void add_event(struct traced_run *run, const struct record *record)
{
    const cJSON *event = record->event;
    const char *mark = record_mark(record);
    if (mark) {
        end_phase(run, json_get_u64(event, "t_ns"));
        add_instant(run, "", mark, event);
        run->phase_from_ns = json_get_u64(event, "t_ns");
        run->phase = strdup(mark);
    } else if (record_is(record, "signal")) {
        add_instant(run, "SIG", json_get_text(event, "name"), event);
    } else if (record_is(record, "rate")) {
        add_instant(run, "sampling: ", json_get_text(event, "cause"), event);
    } else if (record_is(record, "syscall")) {
        add_call(run, event);
    } else if (record_is(record, "process")) {
        trace_processes_add(&run->processes, event);
    }
}

static void name_group(struct traced_run *run, const cJSON *header, uint64_t group,
                       const char *prefix)
{
    struct job_identity job = job_identity_decode(header);
    struct text name = {0};
    if (job_identity_is_rank(&job)) {
        text_printf(&name, "rank %" PRIu64 ": ", job.rank);
    }
    text_add(&name, prefix);
    size_t start = name.length;
    header_print_command(&name, header);
    wording_shorten(&name, start, COMMAND_WIDTH_MAX);
    trace_events_name(run->trace, row_of(run, group, 0), "process_name", text_string(&name));
    text_free(&name);
}

/* One instant lists all the totals of that certainty, each with its reason. */
static void add_inexact_totals(struct traced_run *run, const struct run_view *view,
                               enum certainty certainty)
{
    cJSON *reasons = cJSON_CreateObject();
    for (size_t id = 0; id < layout_count(&view->layout); id++) {
        if (view->layout.has[id] && view->quality[id].certainty == certainty) {
            json_set(reasons, layout_column(&view->layout, id)->name,
                     json_text(view->quality[id].reason));
        }
    }
    if (cJSON_GetArraySize(reasons) > 0) {
        trace_events_instant(run->trace, row_of(run, GROUP_RUN, ROW_EVENTS),
                             certainty_name(certainty), run->end_ns, reasons);
    }
    cJSON_Delete(reasons);
}

static void add_ending(struct traced_run *run, const struct reader *reader)
{
    struct run_view view;
    run_view_decode(&view, reader_header(reader), reader_summary(reader));
    for (enum certainty each = CERTAINTY_LOWER_BOUND; each <= CERTAINTY_UNKNOWN; each++) {
        add_inexact_totals(run, &view, each);
    }
    /* A window need not reach the end. */
    if (!view.is_window) {
        struct text ending = {0};
        ending_print(&ending, &view.ending);
        trace_events_instant(run->trace, row_of(run, GROUP_RUN, ROW_EVENTS), text_string(&ending),
                             run->end_ns, NULL);
        text_free(&ending);
    }
}

static void finish_run(struct traced_run *run, const struct reader *reader)
{
    const cJSON *header = reader_header(reader);
    end_phase(run, run->end_ns);
    name_group(run, header, GROUP_RUN, "");
    trace_events_name(run->trace, row_of(run, GROUP_RUN, ROW_PHASES), "thread_name", "phases");
    trace_events_name(run->trace, row_of(run, GROUP_RUN, ROW_EVENTS), "thread_name",
                      "marks and signals");
    if (run->processes.count > 0) {
        name_group(run, header, GROUP_PROCESSES, "processes of ");
    }
    if (run->has_calls) {
        name_group(run, header, GROUP_CALLS, "system calls of ");
    }
    trace_processes_draw(&run->processes, run->trace, run->first_pid + GROUP_PROCESSES,
                         reader_origin_ns(reader), run->end_ns);
}

static bool write_run(const struct report_request *request, size_t index, struct json_stream *trace)
{
    struct reader *reader;
    if (reader_open(&request->inputs[index], &request->window, &reader) < 0) {
        return false;
    }
    struct traced_run run = {.trace = trace, .first_pid = FIRST_GROUP + GROUPS * index};
    struct trace_counters *counters =
        trace_counters_create(trace, row_of(&run, GROUP_RUN, ROW_EVENTS), reader_layout(reader),
                              reader_origin_ns(reader));
    struct record record;
    int status;
    while ((status = reader_next(reader, &record)) > 0) {
        trace_counters_add(counters, &record);
        if (record.sample) {
            run.end_ns = record.sample->values[METRIC_T_NS];
        } else {
            add_event(&run, &record);
        }
        if (!report_write(request, &trace->text)) {
            break;
        }
    }
    trace_counters_finish(counters);
    if (status == 0) {
        add_ending(&run, reader);
    }
    finish_run(&run, reader);
    reader_close(reader);
    return status == 0;
}

enum report_status report_export_trace(const struct report_request *request)
{
    struct json_stream trace = {0};
    json_stream_open(&trace, NULL, '{');
    json_stream_text(&trace, "displayTimeUnit", "ms");
    json_stream_open(&trace, "traceEvents", '[');
    bool written = true;
    for (size_t i = 0; written && i < request->input_count; i++) {
        written = write_run(request, i, &trace);
    }
    json_stream_close(&trace, "\n]}\n");
    written = written && report_write(request, &trace.text);
    text_free(&trace.text);
    return written ? REPORT_OK : REPORT_TROUBLE;
}
