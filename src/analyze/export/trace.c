/* Runs as trace events: metrics as counter tracks, and phases, signals, processes and calls. */
#include "../describe.h"
#include "trace_events.h"

#include "timem/analyze/commands.h"
#include "timem/base/clock.h"
#include "timem/base/number.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The kernel accounts time in steps of up to 10 ms; over shorter stretches they would be spikes. */
#define TIME_RATE_MIN_NS (100 * NS_PER_MS)

/* Each run has these groups, and its first these rows. */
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

struct reading {
    uint64_t t_ns;
    uint64_t value;
};

struct track {
    struct text quoted_name;
    bool is_rate;
    bool is_time;
    /* A rate is drawn one stretch late, so that a short last stretch can join the one before. */
    struct reading drawn, complete, latest;
    char shown[NUMBER_SIZE];
};

/* The track of t_ns holds CPU time. */
#define TRACKS LAYOUT_MAX

struct run {
    struct trace_events *trace;
    const struct layout *layout;
    uint64_t first_pid;
    struct track tracks[TRACKS];
    struct trace_processes processes;
    char *phase;
    uint64_t phase_from_ns;
    uint64_t end_ns;
    bool has_calls;
};

static struct lane lane_of(const struct run *run, uint64_t group, uint64_t row)
{
    return (struct lane){run->first_pid + group, row};
}

static void name_track(struct track *track, const char *name, bool is_rate, bool is_time,
                       uint64_t origin_ns)
{
    struct text label = {0};
    text_printf(&label, "%s%s", name, is_time ? " (CPUs)" : is_rate ? " per second" : "");
    cJSON *string = json_text(text_string(&label));
    json_print(&track->quoted_name, string);
    cJSON_Delete(string);
    text_free(&label);
    track->is_rate = is_rate;
    track->is_time = is_time;
    track->drawn = track->complete = track->latest = (struct reading){origin_ns, 0};
}

static void name_tracks(struct run *run, uint64_t origin_ns)
{
    for (size_t id = 0; id < layout_count(run->layout); id++) {
        const struct column *metric = layout_column(run->layout, id);
        bool is_time = metric->unit == UNIT_NS && metric->kind == KIND_COUNTER;
        const char *suffix = is_time ? strrchr(metric->name, '_') : NULL;
        size_t length = suffix && strcmp(suffix, "_ns") == 0 ? (size_t)(suffix - metric->name)
                                                             : strlen(metric->name);
        char name[256];
        snprintf(name, sizeof name, "%.*s", (int)length, metric->name);
        name_track(&run->tracks[id], id == METRIC_T_NS ? "cpu" : name, metric->kind == KIND_COUNTER,
                   is_time, origin_ns);
    }
}

/* A level holds until the next, so only changes are written. */
static void show(struct run *run, struct track *track, uint64_t t_ns, const char *number)
{
    if (strcmp(number, track->shown) != 0) {
        snprintf(track->shown, sizeof track->shown, "%s", number);
        trace_events_level(run->trace, run->first_pid, text_string(&track->quoted_name), t_ns,
                           number);
    }
}

static void show_rate(struct run *run, struct track *track, struct reading to)
{
    if (to.t_ns > track->drawn.t_ns) {
        char number[NUMBER_SIZE];
        double rate = (double)u64_excess(to.value, track->drawn.value) /
                      (double)(to.t_ns - track->drawn.t_ns);
        snprintf(number, sizeof number, "%.9g", track->is_time ? rate : rate * 1e9);
        show(run, track, track->drawn.t_ns, number);
        track->drawn = to;
    }
}

static void add_reading(struct run *run, struct track *track, struct reading reading)
{
    char number[NUMBER_SIZE];
    if (reading.value == VALUE_UNKNOWN) {
        return;
    }
    track->latest = reading;
    if (!track->is_rate) {
        number_format_u64(number, reading.value);
        show(run, track, reading.t_ns, number);
    } else if (u64_excess(reading.t_ns, track->complete.t_ns) >=
               (track->is_time ? TIME_RATE_MIN_NS : 1)) {
        show_rate(run, track, track->complete);
        track->complete = reading;
    }
}

static void add_sample(struct run *run, const struct sample *sample)
{
    uint64_t t_ns = run->end_ns = sample->values[METRIC_T_NS];
    for (size_t id = 0; id < layout_count(run->layout); id++) {
        add_reading(
            run, &run->tracks[id],
            (struct reading){t_ns, id == METRIC_T_NS ? sample_cpu_ns(sample) : sample->values[id]});
    }
}

static void end_phase(struct run *run, uint64_t t_ns)
{
    if (run->phase && t_ns > run->phase_from_ns) {
        trace_events_span(run->trace, lane_of(run, GROUP_RUN, ROW_PHASES), run->phase,
                          run->phase_from_ns, t_ns, NULL);
    }
    free(run->phase);
    run->phase = NULL;
}

static void add_instant(struct run *run, const char *prefix, const char *name, const cJSON *event)
{
    struct text label = {0};
    text_printf(&label, "%s%s", prefix, name ? name : "?");
    trace_events_instant(run->trace, lane_of(run, GROUP_RUN, ROW_EVENTS), text_string(&label),
                         json_get_u64(event, "t_ns"), event);
    text_free(&label);
}

static void add_call(struct run *run, const cJSON *event)
{
    uint64_t t_ns = json_get_u64(event, "t_ns");
    uint64_t latency_ns = json_get_u64(event, "latency_ns");
    uint64_t tid = json_get_u64(event, "tid");
    trace_events_span(run->trace, lane_of(run, GROUP_CALLS, tid > INT32_MAX ? 0 : tid),
                      json_get_text(event, "syscall"), t_ns,
                      t_ns + (latency_ns > INT64_MAX ? 0 : latency_ns), event);
    run->has_calls = true;
}

static bool add_event(struct run *run, const struct record *record)
{
    const cJSON *event = record->event;
    const char *mark = record_mark(record);
    if (mark) {
        end_phase(run, json_get_u64(event, "t_ns"));
        add_instant(run, "", mark, event);
        run->phase_from_ns = json_get_u64(event, "t_ns");
        run->phase = strdup(mark);
        return run->phase;
    }
    if (record_is(record, "signal")) {
        add_instant(run, "SIG", json_get_text(event, "name"), event);
    } else if (record_is(record, "rate")) {
        add_instant(run, "sampling: ", json_get_text(event, "cause"), event);
    } else if (record_is(record, "syscall")) {
        add_call(run, event);
    }
    return !record_is(record, "process") || trace_processes_add(&run->processes, event);
}

static void name_group(struct run *run, const cJSON *header, uint64_t group, const char *prefix)
{
    const cJSON *job = json_get(header, "job");
    struct text name = {0};
    if (json_get(job, "size") && json_get_u64(job, "size") != 1) {
        text_printf(&name, "rank %" PRId64 ": ", json_get_i64(job, "rank", 0));
    }
    text_add(&name, prefix);
    describe_command(&name, header);
    trace_events_name(run->trace, lane_of(run, group, 0), "process_name", text_string(&name));
    text_free(&name);
}

static void finish_run(struct run *run, const struct reader *reader)
{
    const cJSON *header = reader_header(reader);
    for (struct track *track = run->tracks; track < run->tracks + TRACKS; track++) {
        if (track->is_rate) {
            show_rate(run, track, track->latest);
        }
        if (track->is_rate && *track->shown) {
            show(run, track, track->latest.t_ns, "0");
        }
        text_free(&track->quoted_name);
    }
    end_phase(run, run->end_ns);
    name_group(run, header, GROUP_RUN, "");
    trace_events_name(run->trace, lane_of(run, GROUP_RUN, ROW_PHASES), "thread_name", "phases");
    trace_events_name(run->trace, lane_of(run, GROUP_RUN, ROW_EVENTS), "thread_name",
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

static bool write_run(const struct report_request *request, size_t index,
                      struct trace_events *trace)
{
    struct reader *reader;
    if (reader_open(&request->inputs[index], &request->window, &reader) < 0) {
        return false;
    }
    /* Above every real pid, since a viewer takes a row whose tid is a group's pid for part of it.
     */
    enum {
        FIRST_GROUP = 10000000
    };
    struct run run = {
        .trace = trace, .layout = reader_layout(reader), .first_pid = FIRST_GROUP + GROUPS * index};
    name_tracks(&run, reader_origin_ns(reader));
    struct record record;
    int status;
    while ((status = reader_next(reader, &record)) > 0) {
        if (record.sample) {
            add_sample(&run, record.sample);
        } else if (!add_event(&run, &record)) {
            trace->out.failed = true;
        }
        if (!report_write(request, &trace->out)) {
            break;
        }
    }
    finish_run(&run, reader);
    reader_close(reader);
    return status == 0;
}

enum report_status report_export_trace(const struct report_request *request)
{
    struct trace_events trace = {0};
    text_add(&trace.out, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n");
    bool written = true;
    for (size_t i = 0; written && i < request->input_count; i++) {
        written = write_run(request, i, &trace);
    }
    text_add(&trace.out, "\n]}\n");
    written = written && report_write(request, &trace.out);
    text_free(&trace.out);
    return written ? REPORT_OK : REPORT_TROUBLE;
}
