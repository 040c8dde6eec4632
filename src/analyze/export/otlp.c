/* One OTLP ExportMetricsServiceRequest in JSON, with a resource for each recording. A day's
 * recording is too large for a tree of it, so only the values are kept and the text is streamed. */
#include "stack_input.h"

#include "timem/base/array.h"
#include "timem/base/clock.h"
#include "timem/base/json_stream.h"
#include "timem/model/job_identity.h"
#include "timem/model/run_view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define TEMPORALITY_DELTA "1"

struct timed_stack {
    uint64_t t_ns; /* first, for compare_u64 */
    size_t stack;
};

struct exported_run {
    const struct report_request *request;
    struct stacks *stacks;
    struct run_view view;
    size_t columns[LAYOUT_MAX]; /* the layout's indexes of the columns in use; first t_ns */
    size_t column_count;
    uint64_t *cells; /* a row for each sample */
    size_t row_count;
    size_t cell_capacity;
    struct timed_stack *timed;
    size_t timed_count;
    size_t timed_capacity;
    uint64_t started_unix_ns;
    uint64_t origin_ns;
};

static void choose_columns(struct exported_run *run, const struct layout *layout)
{
    for (size_t id = 0; id < layout_count(layout); id++) {
        if (layout->has[id]) {
            run->columns[run->column_count++] = id;
        }
    }
}

static uint64_t cell(const struct exported_run *run, size_t row, size_t column)
{
    return run->cells[row * run->column_count + column];
}

static void add_row(struct exported_run *run, const struct sample *sample)
{
    if (sample->values[METRIC_T_NS] == VALUE_UNKNOWN) {
        return;
    }
    ARRAY_RESERVE(run->cells, run->cell_capacity, (run->row_count + 1) * run->column_count);
    uint64_t *row = run->cells + run->row_count++ * run->column_count;
    for (size_t i = 0; i < run->column_count; i++) {
        row[i] = sample->values[run->columns[i]];
    }
    if (run->started_unix_ns == VALUE_UNKNOWN && sample->unix_ns != VALUE_UNKNOWN) {
        run->started_unix_ns = sample->unix_ns - u64_min(row[0], sample->unix_ns);
    }
}

static void add_timed_stack(void *context, const struct stack_sample *sample)
{
    struct exported_run *run = context;
    ARRAY_RESERVE(run->timed, run->timed_capacity, run->timed_count + 1);
    run->timed[run->timed_count++] = (struct timed_stack){sample->t_ns, sample->stack};
}

static bool read_run(struct exported_run *run, const struct input *input, struct reader *reader)
{
    run->started_unix_ns = json_get_u64(reader_header(reader), "started_unix_ns");
    choose_columns(run, reader_layout(reader));
    struct record record;
    int status;
    while ((status = reader_next(reader, &record)) > 0) {
        if (record.sample) {
            add_row(run, record.sample);
        } else if (!stack_input_take(run->stacks, input, reader, record.event, add_timed_stack,
                                     run)) {
            return false;
        }
    }
    if (status < 0) {
        return false;
    }
    run->origin_ns = reader_origin_ns(reader);
    run_view_decode(&run->view, reader_header(reader), reader_summary(reader));
    /* Without a history, the whole run's totals are one interval. */
    run->view.totals.unix_ns = VALUE_UNKNOWN;
    if (run->row_count == 0 && !run->view.is_window) {
        add_row(run, &run->view.totals);
    }
    if (run->started_unix_ns == VALUE_UNKNOWN) {
        log_error("%s does not say when it was recorded, and OTLP needs that", input_name(input));
        return false;
    }
    ARRAY_SORT(run->timed, run->timed_count, compare_u64);
    return true;
}

static void begin_attribute(struct json_stream *out, const char *key)
{
    json_stream_open(out, NULL, '{');
    json_stream_text(out, "key", key);
    json_stream_open(out, "value", '{');
}

static void write_text_attribute(struct json_stream *out, const char *key, const char *value)
{
    if (value) {
        begin_attribute(out, key);
        json_stream_text(out, "stringValue", value);
        json_stream_close(out, "}}");
    }
}

static void write_number_attribute(struct json_stream *out, const char *key, uint64_t value)
{
    if (value <= INT64_MAX) {
        begin_attribute(out, key);
        json_stream_digits(out, "intValue", value);
        json_stream_close(out, "}}");
    }
}

/* Gives the text built so far as an attribute, and empties it. */
static void write_built_attribute(struct json_stream *out, const char *key, struct text *value)
{
    write_text_attribute(out, key, value->length > 0 ? value->data : NULL);
    text_free(value);
}

/* Backends keep one series for each service and instance, so ranks without one would mix. */
static void print_instance(struct text *out, const struct exported_run *run,
                           const struct job_identity *job)
{
    const char *host = json_get_text(run->view.header, "host");
    if (job_identity_is_rank(job)) {
        text_printf(out, "rank%" PRIu64 "@", job->rank);
    }
    text_printf(out, "%s:%" PRId64 ":%" PRIu64, host ? host : "",
                json_get_i64(run->view.header, "pid", 0), run->started_unix_ns / NS_PER_MS);
}

static void write_inexact_totals(struct json_stream *out, const struct run_view *view)
{
    static const char *const words[] = {[CERTAINTY_LOWER_BOUND] = "lower_bound",
                                        [CERTAINTY_ESTIMATE] = "estimate",
                                        [CERTAINTY_UNKNOWN] = "unknown"};
    for (size_t id = 0; id < layout_count(&view->layout); id++) {
        const struct quality *quality = &view->quality[id];
        if (view->layout.has[id] && quality->certainty != CERTAINTY_EXACT) {
            struct text key = {0};
            text_printf(&key, "timem.%s.%s", words[quality->certainty],
                        layout_column(&view->layout, id)->name);
            write_text_attribute(out, text_string(&key), quality->reason);
            text_free(&key);
        }
    }
}

static void write_resource(struct json_stream *out, const struct exported_run *run)
{
    const cJSON *header = run->view.header;
    struct job_identity job = job_identity_decode(header);
    const char *program = cJSON_GetStringValue(cJSON_GetArrayItem(json_get(header, "command"), 0));
    const char *slash = program ? strrchr(program, '/') : NULL;
    struct text value = {0};
    json_stream_open(out, "resource", '{');
    json_stream_open(out, "attributes", '[');
    write_text_attribute(out, "service.name", slash ? slash + 1 : program);
    print_instance(&value, run, &job);
    write_built_attribute(out, "service.instance.id", &value);
    write_text_attribute(out, "host.name", json_get_text(header, "host"));
    header_print_command(&value, header);
    write_built_attribute(out, "process.command_line", &value);
    write_number_attribute(out, "process.pid", json_get_u64(header, "pid"));
    write_text_attribute(out, "timem.job.id", job.id);
    write_number_attribute(out, "timem.job.rank", job.rank);
    ending_print(&value, &run->view.ending);
    write_built_attribute(out, "timem.ending", &value);
    write_inexact_totals(out, &run->view);
    json_stream_close(out, "]}");
}

/* OTLP writes units in UCUM's notation, where braces hold any unit that UCUM lacks. */
static void print_unit(struct text *out, const struct column *column)
{
    static const char *const units[] = {
        [UNIT_NS] = "ns",     [UNIT_BYTES] = "By",       [UNIT_COUNT] = "1",
        [UNIT_PERCENT] = "%", [UNIT_MICROJOULES] = "uJ", [UNIT_HERTZ] = "Hz"};
    if (column->unit == UNIT_OTHER) {
        text_printf(out, "{%s}", column_unit_name(column));
    } else {
        text_add(out, units[column->unit]);
    }
}

static void begin_metric(struct json_stream *out, const char *prefix, const struct column *column)
{
    struct text text = {0};
    json_stream_open(out, NULL, '{');
    text_printf(&text, "%s%s", prefix, column->name);
    json_stream_text(out, "name", text_string(&text));
    json_stream_text(out, "description", column->help);
    text_truncate(&text, 0);
    print_unit(&text, column);
    json_stream_text(out, "unit", text_string(&text));
    text_free(&text);
    json_stream_open(out, column->kind == KIND_COUNTER ? "sum" : "gauge", '{');
    if (column->kind == KIND_COUNTER) {
        json_stream_raw(out, "aggregationTemporality", TEMPORALITY_DELTA);
        json_stream_raw(out, "isMonotonic", "true");
    }
    json_stream_open(out, "dataPoints", '[');
}

/* Starts a data point, which the caller closes. A gauge's `from_ns` is VALUE_UNKNOWN. */
static void begin_point(struct json_stream *out, const struct exported_run *run, uint64_t from_ns,
                        uint64_t to_ns, uint64_t value)
{
    /* A write error stays set on the stream, and the last write reports it. */
    if (out->text.length >= BUFSIZ) {
        report_write(run->request, &out->text);
    }
    json_stream_open(out, NULL, '{');
    if (from_ns != VALUE_UNKNOWN) {
        json_stream_digits(out, "startTimeUnixNano", run->started_unix_ns + from_ns);
    }
    json_stream_digits(out, "timeUnixNano", run->started_unix_ns + to_ns);
    json_stream_digits(out, "asInt", value);
}

/* Names the node, cgroup or device that a value is about, so that a query can avoid adding it up
 * once for each rank. */
static void write_owner(struct json_stream *out, const struct run_view *view,
                        const struct column *column)
{
    if (column->scope != SCOPE_JOB || column->instance) {
        json_stream_open(out, "attributes", '[');
        write_text_attribute(out, "timem.scope", scope_name(column->scope));
        write_text_attribute(out, "timem.instance", column->instance);
        write_text_attribute(out, "hw.id", run_view_device_uuid(view, column));
        json_stream_close(out, "]");
    }
}

/* An unknown value makes no point, nor does an interval of no length; the next one spans them. */
static void write_column(struct json_stream *out, const struct exported_run *run, size_t index)
{
    const struct column *column = layout_column(&run->view.layout, run->columns[index]);
    bool is_counter = column->kind == KIND_COUNTER;
    uint64_t from_ns = is_counter ? run->origin_ns : VALUE_UNKNOWN;
    uint64_t before = 0;
    bool begun = false;
    for (size_t row = 0; row < run->row_count; row++) {
        uint64_t value = cell(run, row, index);
        if (value > INT64_MAX || cell(run, row, 0) == from_ns) {
            continue;
        }
        if (!begun) {
            begin_metric(out, column->is_event ? "timem.counters." : "timem.", column);
            begun = true;
        }
        begin_point(out, run, from_ns, cell(run, row, 0), u64_excess(value, before));
        write_owner(out, &run->view, column);
        json_stream_close(out, "}");
        if (is_counter) {
            from_ns = cell(run, row, 0);
            before = u64_max(before, value);
        }
    }
    if (begun) {
        json_stream_close(out, "]}}");
    }
}

static void write_counts(struct json_stream *out, const struct exported_run *run,
                         const struct tally *counts, const char *attribute, uint64_t from_ns,
                         uint64_t to_ns)
{
    for (size_t i = 0; i < counts->count; i++) {
        begin_point(out, run, from_ns, to_ns, counts->entries[i]->sum);
        json_stream_open(out, "attributes", '[');
        write_text_attribute(out, attribute, counts->entries[i]->key);
        json_stream_close(out, "]}");
    }
}

static const char *user_library(const struct stack *stack)
{
    return stack->in_kernel ? NULL : stack_attribute(stack);
}

static const char *kernel_call(const struct stack *stack)
{
    return stack->in_kernel ? stack_attribute(stack) : NULL;
}

static const struct stack_metric {
    const char *name;
    const char *help;
    const char *attribute;
    const char *(*value_of)(const struct stack *stack); /* NULL leaves the stack out */
} stack_metrics[] = {
    {"user.count", "Stack samples in user mode", "shlib_name", user_library},
    {"kernel.count", "Stack samples in the kernel", "syscall_name", kernel_call},
    {"runtime.count", "Stack samples by runtime", "runtime", stack_runtime},
};

static bool has_stacks(const struct exported_run *run, const struct stack_metric *metric)
{
    for (size_t i = 0; i < stacks_count(run->stacks); i++) {
        if (metric->value_of(stacks_at(run->stacks, i))) {
            return true;
        }
    }
    return false;
}

/* The intervals are those between samples, and one more for any stacks after the last. */
static void write_stack_counts(struct json_stream *out, const struct exported_run *run,
                               const struct stack_metric *metric)
{
    struct column column = {.name = metric->name,
                            .help = metric->help,
                            .unit = UNIT_OTHER,
                            .other_unit = "sample",
                            .kind = KIND_COUNTER};
    if (!has_stacks(run, metric)) {
        return;
    }
    begin_metric(out, "samples.", &column);
    /* A window's stacks can begin before its first sample. */
    uint64_t from_ns = u64_min(run->origin_ns, u64_excess(run->timed[0].t_ns, 1));
    for (size_t row = 0, next = 0; next < run->timed_count; row++) {
        uint64_t to_ns =
            row < run->row_count ? cell(run, row, 0) : run->timed[run->timed_count - 1].t_ns;
        struct tally counts = {0};
        for (; next < run->timed_count && run->timed[next].t_ns <= to_ns; next++) {
            const char *value = metric->value_of(stacks_at(run->stacks, run->timed[next].stack));
            if (value) {
                tally_add(&counts, value, 1);
            }
        }
        write_counts(out, run, &counts, metric->attribute, from_ns, to_ns);
        tally_free(&counts);
        from_ns = to_ns;
    }
    json_stream_close(out, "]}}");
}

static void write_run(struct json_stream *out, const struct exported_run *run)
{
    json_stream_open(out, NULL, '{');
    write_resource(out, run);
    json_stream_open(out, "scopeMetrics", '[');
    json_stream_open(out, NULL, '{');
    json_stream_raw(out, "scope", "{\"name\":\"timem\",\"version\":\"" PACKAGE_VERSION "\"}");
    json_stream_open(out, "metrics", '[');
    for (size_t i = 1; i < run->column_count; i++) {
        write_column(out, run, i);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(stack_metrics); i++) {
        write_stack_counts(out, run, &stack_metrics[i]);
    }
    json_stream_close(out, "]}]}");
}

static bool export_input(struct json_stream *out, const struct report_request *request,
                         const struct input *input)
{
    struct reader *reader;
    if (reader_open(input, &request->window, &reader) != 0) {
        return false;
    }
    struct exported_run run = {.request = request, .stacks = stacks_create()};
    bool read = read_run(&run, input, reader);
    if (read) {
        write_run(out, &run);
    }
    stacks_destroy(run.stacks);
    free(run.cells);
    free(run.timed);
    reader_close(reader);
    return read;
}

enum report_status report_export_otlp(const struct report_request *request)
{
    struct json_stream out = {0};
    json_stream_open(&out, NULL, '{');
    json_stream_open(&out, "resourceMetrics", '[');
    bool done = true;
    for (size_t i = 0; done && i < request->input_count; i++) {
        done = export_input(&out, request, &request->inputs[i]);
    }
    json_stream_close(&out, "]}\n");
    done = done && report_write(request, &out.text);
    text_free(&out.text);
    return done ? REPORT_OK : REPORT_TROUBLE;
}
