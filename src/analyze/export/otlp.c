/* One OTLP ExportMetricsServiceRequest in JSON, with a resource for each recording. A day's
 * recording is too large for a tree of it, so only the values are kept and the text is streamed. */
#include "stack_input.h"
#include "timem/base/array.h"
#include "timem/base/number.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define TEMPORALITY_DELTA "1"

struct stream {
    const char *name;
    const char *help;
    const char *unit;
    bool is_counter;
    size_t place; /* in the sample's values */
    bool is_event;
};

struct timed_stack {
    uint64_t t_ns;
    size_t stack;
};

struct run {
    struct stacks *stacks;
    struct stream columns[LAYOUT_MAX]; /* the first is t_ns */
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

struct output {
    FILE *file;
    const char *separator; /* before the next item of the innermost list */
    bool out_of_memory;
};

static void choose_columns(struct run *run, const struct layout *layout)
{
    static const char *const units[] = {
        [UNIT_NS] = "ns",          [UNIT_BYTES] = "By", [UNIT_COUNT] = "1", [UNIT_PERCENT] = "%",
        [UNIT_MICROJOULES] = "uJ", [UNIT_HERTZ] = "Hz", [UNIT_OTHER] = "1"};
    for (size_t id = 0; id < layout_count(layout); id++) {
        const struct column *column = layout_column(layout, id);
        if (layout->has[id]) {
            run->columns[run->column_count++] = (struct stream){
                column->name, column->help,    units[column->unit], column->kind == KIND_COUNTER,
                id,           column->is_event};
        }
    }
}

static uint64_t cell(const struct run *run, size_t row, size_t column)
{
    return run->cells[row * run->column_count + column];
}

static bool add_row(struct run *run, const struct sample *sample)
{
    if (sample->values[METRIC_T_NS] == VALUE_UNKNOWN) {
        return true;
    }
    if (!ARRAY_RESERVE(run->cells, run->cell_capacity, (run->row_count + 1) * run->column_count)) {
        log_error("out of memory");
        return false;
    }
    uint64_t *row = run->cells + run->row_count++ * run->column_count;
    for (size_t i = 0; i < run->column_count; i++) {
        const struct stream *column = &run->columns[i];
        row[i] = sample->values[column->place];
    }
    if (run->started_unix_ns == VALUE_UNKNOWN && sample->unix_ns != VALUE_UNKNOWN) {
        run->started_unix_ns = sample->unix_ns - u64_min(row[0], sample->unix_ns);
    }
    return true;
}

static bool add_timed_stack(void *context, const struct stack_sample *sample)
{
    struct run *run = context;
    if (!ARRAY_RESERVE(run->timed, run->timed_capacity, run->timed_count + 1)) {
        return false;
    }
    run->timed[run->timed_count++] = (struct timed_stack){sample->t_ns, sample->stack};
    return true;
}

static int by_time(const void *left, const void *right)
{
    const struct timed_stack *a = left;
    const struct timed_stack *b = right;
    return (a->t_ns > b->t_ns) - (a->t_ns < b->t_ns);
}

static bool read_run(struct run *run, const struct input *input, struct reader *reader)
{
    run->started_unix_ns = json_get_u64(reader_header(reader), "started_unix_ns");
    choose_columns(run, reader_layout(reader));
    struct record record;
    int status;
    while ((status = reader_next(reader, &record)) > 0) {
        if (record.sample ? !add_row(run, record.sample)
                          : !stack_input_take(run->stacks, input, reader, record.event,
                                              add_timed_stack, run)) {
            return false;
        }
    }
    if (status < 0) {
        return false;
    }
    run->origin_ns = reader_origin_ns(reader);
    /* Without a history, the whole run's totals are one interval. */
    if (run->row_count == 0 && !json_get(reader_summary(reader), "window")) {
        struct sample totals;
        summary_get_totals(reader_summary(reader), reader_layout(reader), &totals);
        totals.unix_ns = VALUE_UNKNOWN;
        if (!add_row(run, &totals)) {
            return false;
        }
    }
    if (run->started_unix_ns == VALUE_UNKNOWN) {
        log_error("%s does not say when it was recorded, and OTLP needs that", input_name(input));
        return false;
    }
    if (run->timed_count > 0) {
        qsort(run->timed, run->timed_count, sizeof *run->timed, by_time);
    }
    return true;
}

static void begin_item(struct output *out)
{
    fputs(out->separator, out->file);
    out->separator = ",\n";
}

static void begin_list(struct output *out, const char *key)
{
    fprintf(out->file, "\"%s\":[", key);
    out->separator = "\n";
}

static void end_list(struct output *out, const char *then)
{
    fprintf(out->file, "]%s", then);
    out->separator = ",\n";
}

static void write_string(struct output *out, const char *string)
{
    struct text quoted = {0};
    cJSON *item = json_text(string);
    json_print(&quoted, item);
    out->out_of_memory |= !item || quoted.failed;
    fputs(text_string(&quoted), out->file);
    cJSON_Delete(item);
    text_free(&quoted);
}

static void write_text_attribute(struct output *out, const char *key, const char *value)
{
    if (value) {
        begin_item(out);
        fprintf(out->file, "{\"key\":\"%s\",\"value\":{\"stringValue\":", key);
        write_string(out, value);
        fputs("}}", out->file);
    }
}

static void write_number_attribute(struct output *out, const char *key, uint64_t value)
{
    if (value <= INT64_MAX) {
        begin_item(out);
        fprintf(out->file, "{\"key\":\"%s\",\"value\":{\"intValue\":\"%" PRIu64 "\"}}", key, value);
    }
}

static void write_resource(struct output *out, const cJSON *header)
{
    const cJSON *job = json_get(header, "job");
    const char *program = cJSON_GetStringValue(cJSON_GetArrayItem(json_get(header, "command"), 0));
    const char *slash = program ? strrchr(program, '/') : NULL;
    struct text command = {0};
    header_print_command(&command, header);
    fputs("\"resource\":{", out->file);
    begin_list(out, "attributes");
    write_text_attribute(out, "service.name", slash ? slash + 1 : program);
    write_text_attribute(out, "host.name", json_get_text(header, "host"));
    write_text_attribute(out, "process.command_line", command.data);
    write_number_attribute(out, "process.pid", json_get_u64(header, "pid"));
    write_text_attribute(out, "timem.job.id", json_get_text(job, "id"));
    write_number_attribute(out, "timem.job.rank", json_get_u64(job, "rank"));
    end_list(out, "},");
    out->out_of_memory |= command.failed;
    text_free(&command);
}

static void begin_metric(struct output *out, const char *prefix, const struct stream *column)
{
    struct text name = {0};
    text_printf(&name, "%s%s", prefix, column->name);
    out->out_of_memory |= name.failed;
    begin_item(out);
    fputs("{\"name\":", out->file);
    write_string(out, text_string(&name));
    fputs(",\"description\":", out->file);
    write_string(out, column->help);
    fprintf(out->file, ",\"unit\":\"%s\",%s", column->unit,
            column->is_counter ? "\"sum\":{\"aggregationTemporality\":" TEMPORALITY_DELTA
                                 ",\"isMonotonic\":true,"
                               : "\"gauge\":{");
    begin_list(out, "dataPoints");
    text_free(&name);
}

/* Leaves the object open. A gauge's `from_ns` is VALUE_UNKNOWN. */
static void begin_point(struct output *out, const struct run *run, uint64_t from_ns, uint64_t to_ns,
                        uint64_t value)
{
    begin_item(out);
    fputc('{', out->file);
    if (from_ns != VALUE_UNKNOWN) {
        fprintf(out->file, "\"startTimeUnixNano\":\"%" PRIu64 "\",",
                run->started_unix_ns + from_ns);
    }
    fprintf(out->file, "\"timeUnixNano\":\"%" PRIu64 "\",\"asInt\":\"%" PRIu64 "\"",
            run->started_unix_ns + to_ns, value);
}

/* An unknown value makes no point, nor does an interval of no length; the next one spans them. */
static void write_column(struct output *out, const struct run *run, size_t index)
{
    const struct stream *column = &run->columns[index];
    uint64_t from_ns = column->is_counter ? run->origin_ns : VALUE_UNKNOWN;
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
        fputc('}', out->file);
        if (column->is_counter) {
            from_ns = cell(run, row, 0);
            before = u64_max(before, value);
        }
    }
    if (begun) {
        end_list(out, "}}");
    }
}

static void write_counts(struct output *out, const struct run *run, const struct tally *counts,
                         const char *attribute, uint64_t from_ns, uint64_t to_ns)
{
    for (size_t i = 0; i < counts->count; i++) {
        begin_point(out, run, from_ns, to_ns, counts->entries[i]->sum);
        fputc(',', out->file);
        begin_list(out, "attributes");
        out->separator = "";
        write_text_attribute(out, attribute, counts->entries[i]->key);
        end_list(out, "}");
    }
}

static bool has_stacks(const struct run *run, bool in_kernel)
{
    for (size_t i = 0; i < stacks_count(run->stacks); i++) {
        if (stacks_at(run->stacks, i)->in_kernel == in_kernel) {
            return true;
        }
    }
    return false;
}

/* The intervals are those between samples, and one more for any stacks after the last. */
static void write_stack_counts(struct output *out, const struct run *run, bool in_kernel)
{
    static const struct stream user = {
        "user.count", "Stack samples in user mode", "{sample}", true, 0, false};
    static const struct stream kernel = {
        "kernel.count", "Stack samples in the kernel", "{sample}", true, 0, false};
    if (!has_stacks(run, in_kernel)) {
        return;
    }
    begin_metric(out, "samples.", in_kernel ? &kernel : &user);
    /* A window's stacks can begin before its first sample. */
    uint64_t from_ns = u64_min(run->origin_ns, u64_excess(run->timed[0].t_ns, 1));
    for (size_t row = 0, next = 0; next < run->timed_count; row++) {
        uint64_t to_ns =
            row < run->row_count ? cell(run, row, 0) : run->timed[run->timed_count - 1].t_ns;
        struct tally counts = {0};
        for (; next < run->timed_count && run->timed[next].t_ns <= to_ns; next++) {
            const struct stack *stack = stacks_at(run->stacks, run->timed[next].stack);
            if (stack->in_kernel == in_kernel && !tally_add(&counts, stack_attribute(stack), 1)) {
                out->out_of_memory = true;
            }
        }
        write_counts(out, run, &counts, in_kernel ? "syscall_name" : "shlib_name", from_ns, to_ns);
        tally_free(&counts);
        from_ns = to_ns;
    }
    end_list(out, "}}");
}

static void write_run(struct output *out, const struct run *run, const cJSON *header)
{
    begin_item(out);
    fputc('{', out->file);
    write_resource(out, header);
    fputs("\"scopeMetrics\":[{\"scope\":{\"name\":\"timem\",\"version\":\"" PACKAGE_VERSION "\"},",
          out->file);
    begin_list(out, "metrics");
    for (size_t i = 1; i < run->column_count; i++) {
        write_column(out, run, i);
    }
    write_stack_counts(out, run, false);
    write_stack_counts(out, run, true);
    end_list(out, "}]}");
}

static bool export_input(struct output *out, const struct input *input, const struct window *window)
{
    struct reader *reader;
    if (reader_open(input, window, &reader) != 0) {
        return false;
    }
    struct run run = {.stacks = stacks_create()};
    out->out_of_memory |= !run.stacks;
    bool read = run.stacks && read_run(&run, input, reader);
    if (read) {
        write_run(out, &run, reader_header(reader));
    }
    stacks_destroy(run.stacks);
    free(run.cells);
    free(run.timed);
    reader_close(reader);
    return read;
}

enum report_status report_export_otlp(const struct report_request *request)
{
    /* The opening waits for the first resource, so that a bad input leaves no output. */
    struct output out = {.file = request->out, .separator = "{\"resourceMetrics\":[\n"};
    bool done = true;
    for (size_t i = 0; done && i < request->input_count; i++) {
        done = export_input(&out, &request->inputs[i], &request->window);
    }
    if (out.out_of_memory) {
        log_error("out of memory");
    }
    if (!done || out.out_of_memory) {
        return REPORT_TROUBLE;
    }
    end_list(&out, "}\n");
    return REPORT_OK;
}
