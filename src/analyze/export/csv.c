/* Samples, or the events of one type, as RFC 4180 CSV. Null is an empty field; an empty text is "".
 */
#include "../common/csv_field.h"

#include "timem/analyze/commands.h"
#include "timem/base/number.h"
#include "timem/base/tally.h"
#include "timem/base/utf8.h"
#include "timem/model/run_view.h"
#include "timem/model/syscall_event.h"
#include "timem/report/caveats.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define COLUMNS_MAX 1024

struct csv {
    const struct report_request *request;
    bool of_samples;
    const struct event_type *type; /* NULL if the columns come from the events themselves */
    struct tally columns;
    struct tally added;
    struct tally types; /* of the events met, for when there are none of the type asked for */
    struct tally warnings;
    struct text out;
    struct text scratch;
    bool row_has_field;
    uint64_t rows;
    struct {
        char *name;
        const cJSON *rank;
        size_t places[COLUMNS_MAX]; /* each column's index in the layout, or LAYOUT_NONE */
    } run;
};

static void begin_field(struct csv *csv)
{
    text_add_bytes(&csv->out, ",", csv->row_has_field);
    csv->row_has_field = true;
}

static bool end_row(struct csv *csv)
{
    csv->row_has_field = false;
    text_add(&csv->out, "\r\n");
    return report_write(csv->request, &csv->out);
}

static void add_text(struct csv *csv, const char *text)
{
    begin_field(csv);
    csv_field_add(&csv->out, text, csv->request->verbatim);
}

static void add_u64(struct csv *csv, uint64_t value)
{
    char *at = text_reserve(&csv->out, 1 + NUMBER_SIZE);
    if (at) {
        *at = ',';
        at += csv->row_has_field;
        *at = '\0';
        at += value == VALUE_UNKNOWN ? 0 : number_format_u64(at, value);
        csv->out.length = (size_t)(at - csv->out.data);
    }
    csv->row_has_field = true;
}

/* A whole number stays one after a tool has re-saved it as 5.0 or 1e+17. */
static void add_number(struct csv *csv, const cJSON *item)
{
    double value = json_as_real(item);
    begin_field(csv);
    if (strpbrk(item->valuestring, ".eE") && value > -0x1p64 && value < 0x1p64 &&
        (value >= 0x1p53 || value <= -0x1p53 || value == (double)(int64_t)value)) {
        text_printf(&csv->out, "%.0f", value);
    } else {
        text_add(&csv->out, item->valuestring);
    }
}

static void add_item(struct csv *csv, const cJSON *item)
{
    if (!item || cJSON_IsNull(item)) {
        begin_field(csv);
    } else if (cJSON_IsRaw(item)) {
        add_number(csv, item);
    } else if (cJSON_IsString(item)) {
        add_text(csv, item->valuestring);
    } else {
        text_truncate(&csv->scratch, 0);
        json_print(&csv->scratch, item);
        add_text(csv, text_string(&csv->scratch));
    }
}

static bool add_name(struct tally *names, const char *name)
{
    tally_add(names, name, 0);
    if (names->count > COLUMNS_MAX) {
        log_error("the records have more than the limit of %d columns", COLUMNS_MAX);
        return false;
    }
    return true;
}

static bool add_column(struct csv *csv, const char *name)
{
    return add_name(&csv->columns, name);
}

static const char *const sample_columns[] = {"seq", "unix_ns", "trigger", "period_ns", "missed"};

/* The columns that sources add are collected in `added`, so that they come after the built-in
 * metrics and counters of every input. */
static bool add_sample_columns(struct csv *csv, const struct layout *layout)
{
    bool added = true;
    for (size_t i = 0; i < ARRAY_LENGTH(sample_columns); i++) {
        added = added && add_column(csv, sample_columns[i]);
    }
    for (size_t id = 0; id < layout_count(layout); id++) {
        const struct column *column = layout_column(layout, id);
        if (id >= METRIC_COUNT && !column->is_event) {
            added = added && add_name(&csv->added, column->name);
        } else if (layout->has[id]) {
            added = added && add_column(csv, column->name);
        }
    }
    return added;
}

static bool add_event_columns(struct csv *csv, struct reader *reader)
{
    struct record record;
    int status = 0;
    bool added = add_column(csv, "t_ns");
    while (added && (status = reader_next(reader, &record)) > 0) {
        if (record.event && csv->types.count < COLUMNS_MAX) {
            tally_add(&csv->types, json_get_text(record.event, "type"), 0);
        }
        const cJSON *member =
            record.event && record_is(&record, csv->request->records) ? record.event->child : NULL;
        for (; added && member; member = member->next) {
            added = strcmp(member->string, "type") == 0 || add_column(csv, member->string);
        }
    }
    return added && status == 0;
}

static bool find_columns(struct csv *csv)
{
    const struct report_request *request = csv->request;
    bool found = !csv->type || csv->type == &syscall_event || add_column(csv, "t_ns");
    for (size_t i = 0; csv->type && i < csv->type->field_count; i++) {
        found = found && add_column(csv, csv->type->fields[i].name);
    }
    for (size_t i = 0; found && !csv->type && i < request->input_count; i++) {
        struct reader *reader;
        if (reader_open(&request->inputs[i], NULL, &reader) < 0) {
            return false;
        }
        found = csv->of_samples ? add_sample_columns(csv, reader_layout(reader))
                                : add_event_columns(csv, reader);
        reader_close(reader);
    }
    for (size_t i = 0; i < csv->added.count; i++) {
        found = found && add_column(csv, csv->added.entries[i]->key);
    }
    if (found && !csv->type && !csv->of_samples && !tally_find(&csv->types, request->records)) {
        text_add(&csv->scratch, "sample");
        for (size_t i = 0; i < csv->types.count; i++) {
            text_printf(&csv->scratch, ", %s", csv->types.entries[i]->key);
        }
        const char *option = event_type_option(event_type_find(request->records));
        if (option) {
            text_printf(&csv->scratch, " (timem %s records them)", option);
        }
        log_error("there are no records of type '%s'; the types here are %s", request->records,
                  text_string(&csv->scratch));
        return false;
    }
    return found;
}

static void add_sample(struct csv *csv, const struct sample *sample)
{
    add_u64(csv, sample->seq);
    add_u64(csv, sample->unix_ns);
    add_text(csv, trigger_name(sample->trigger));
    add_u64(csv, sample->period_ns);
    add_u64(csv, sample->missed);
    for (size_t column = ARRAY_LENGTH(sample_columns); column < csv->columns.count; column++) {
        size_t place = csv->run.places[column];
        add_u64(csv, place == LAYOUT_NONE ? VALUE_UNKNOWN : sample->values[place]);
    }
}

/* CSV has no way to mark a bound or an estimate. Ranks mostly give the same warning, so each
 * warning is printed once. */
static void warn_of_inexact_columns(struct csv *csv, const struct reader *reader)
{
    struct run_view view;
    struct caveats caveats = {0};
    run_view_decode(&view, reader_header(reader), reader_summary(reader));
    for (size_t i = 0; i < layout_count(&view.layout); i++) {
        caveats_add(&caveats, layout_column(&view.layout, i)->name, view.quality[i]);
    }
    struct text lines = {0};
    caveats_print(&lines, "", &caveats);
    char *rest = NULL;
    for (const char *line = lines.data ? strtok_r(lines.data, "\n", &rest) : NULL; line;
         line = strtok_r(NULL, "\n", &rest)) {
        if (tally_add(&csv->warnings, line, 0)->count == 1) {
            log_warning("the table cannot mark what %s", strchr(line, ' ') + 1);
        }
    }
    text_free(&lines);
}

static bool write_row(void *context, const struct record *record)
{
    struct csv *csv = context;
    if (csv->of_samples ? !record->sample : !record_is(record, csv->request->records)) {
        return true;
    }
    if (csv->request->had_several) {
        add_text(csv, csv->run.name);
        add_item(csv, csv->run.rank);
    }
    if (record->sample) {
        add_sample(csv, record->sample);
    }
    for (size_t i = 0; record->event && i < csv->columns.count; i++) {
        add_item(csv, json_get(record->event, csv->columns.entries[i]->key));
    }
    csv->rows++;
    return end_row(csv);
}

static bool write_rows(struct csv *csv, const char *path, struct reader *reader)
{
    csv->run.name = utf8_repair(path);
    csv->run.rank = json_get(json_get(reader_header(reader), "job"), "rank");
    for (size_t column = 0; column < csv->columns.count; column++) {
        csv->run.places[column] =
            layout_find(reader_layout(reader), csv->columns.entries[column]->key);
    }
    int status = reader_each(reader, write_row, csv);
    if (status == 0 && csv->of_samples) {
        warn_of_inexact_columns(csv, reader);
    }
    free(csv->run.name);
    return status == 0;
}

static void add_heading(struct csv *csv)
{
    if (csv->request->had_several) {
        add_text(csv, "recording");
        add_text(csv, "rank");
    }
    for (size_t i = 0; i < csv->columns.count; i++) {
        add_text(csv, csv->columns.entries[i]->key);
    }
}

static bool write_table(struct csv *csv)
{
    const struct report_request *request = csv->request;
    bool written = true;
    for (size_t i = 0; written && i < request->input_count; i++) {
        struct reader *reader;
        if (reader_open(&request->inputs[i], &request->window, &reader) < 0) {
            return false;
        }
        if (i == 0) {
            add_heading(csv);
            written = end_row(csv);
        }
        written = written && write_rows(csv, request->inputs[i].path, reader);
        reader_close(reader);
    }
    if (written && csv->rows == 0) {
        log_warning("there are no records of type '%s' to export", request->records);
    }
    return written;
}

enum report_status report_export_csv(const struct report_request *request)
{
    const struct event_type *type = event_type_find(request->records);
    /* Columns are found in a first pass through the events, which also notices if there are none.
     * That is skipped for events that every run may have, and for system calls, which are too many.
     */
    bool is_fixed = type == &syscall_event || !event_type_option(type);
    struct csv csv = {.request = request,
                      .of_samples = strcmp(request->records, "sample") == 0,
                      .type = is_fixed ? type : NULL};
    bool written = find_columns(&csv) && write_table(&csv);
    tally_free(&csv.columns);
    tally_free(&csv.added);
    tally_free(&csv.types);
    tally_free(&csv.warnings);
    text_free(&csv.out);
    text_free(&csv.scratch);
    return written ? REPORT_OK : REPORT_TROUBLE;
}
