/* Samples, or the events of one type, as RFC 4180 CSV. Null is an empty field; an empty text is "".
 */
#include "../caveats.h"
#include "../csv_field.h"

#include "timem/analyze/commands.h"
#include "timem/base/number.h"
#include "timem/base/tally.h"
#include "timem/base/utf8.h"
#include "timem/model/run_view.h"
#include "timem/model/syscall_event.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define COLUMNS_MAX 1024

struct table {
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
};

static void begin_field(struct table *table)
{
    text_add_bytes(&table->out, ",", table->row_has_field);
    table->row_has_field = true;
}

static bool end_row(struct table *table)
{
    table->row_has_field = false;
    text_add(&table->out, "\r\n");
    return report_write(table->request, &table->out);
}

static void add_text(struct table *table, const char *text)
{
    begin_field(table);
    csv_field_add(&table->out, text, table->request->verbatim);
}

static void add_u64(struct table *table, uint64_t value)
{
    char digits[NUMBER_SIZE];
    begin_field(table);
    text_add_bytes(&table->out, digits,
                   value == VALUE_UNKNOWN ? 0 : number_format_u64(digits, value));
}

/* A whole number stays one after a tool has re-saved it as 5.0 or 1e+17. */
static void add_number(struct table *table, const cJSON *item)
{
    double value = json_as_real(item);
    begin_field(table);
    if (strpbrk(item->valuestring, ".eE") && value > -0x1p64 && value < 0x1p64 &&
        (value >= 0x1p53 || value <= -0x1p53 || value == (double)(int64_t)value)) {
        text_printf(&table->out, "%.0f", value);
    } else {
        text_add(&table->out, item->valuestring);
    }
}

static void add_item(struct table *table, const cJSON *item)
{
    if (!item || cJSON_IsNull(item)) {
        begin_field(table);
    } else if (cJSON_IsRaw(item)) {
        add_number(table, item);
    } else if (cJSON_IsString(item)) {
        add_text(table, item->valuestring);
    } else {
        text_truncate(&table->scratch, 0);
        json_print(&table->scratch, item);
        table->out.failed |= table->scratch.failed;
        add_text(table, text_string(&table->scratch));
    }
}

static bool add_name(struct tally *names, const char *name)
{
    if (!tally_add(names, name, 0) || names->count > COLUMNS_MAX) {
        log_error("the records have more than the limit of %d columns", COLUMNS_MAX);
        return false;
    }
    return true;
}

static bool add_column(struct table *table, const char *name)
{
    return add_name(&table->columns, name);
}

static const char *const sample_columns[] = {"seq", "unix_ns", "trigger", "period_ns", "missed"};

/* What sources add waits in `added`, to follow every input's built-in metrics and counters. */
static bool add_sample_columns(struct table *table, const struct layout *layout)
{
    bool added = true;
    for (size_t i = 0; i < ARRAY_LENGTH(sample_columns); i++) {
        added = added && add_column(table, sample_columns[i]);
    }
    for (size_t id = 0; id < layout_count(layout); id++) {
        const struct column *column = layout_column(layout, id);
        if (id >= METRIC_COUNT && !column->is_event) {
            added = added && add_name(&table->added, column->name);
        } else if (layout->has[id]) {
            added = added && add_column(table, column->name);
        }
    }
    return added;
}

static bool add_event_columns(struct table *table, struct reader *reader)
{
    struct record record;
    int status = 0;
    bool added = add_column(table, "t_ns");
    while (added && (status = reader_next(reader, &record)) > 0) {
        if (record.event && table->types.count < COLUMNS_MAX) {
            tally_add(&table->types, json_get_text(record.event, "type"), 0);
        }
        const cJSON *member = record.event && record_is(&record, table->request->records)
                                  ? record.event->child
                                  : NULL;
        for (; added && member; member = member->next) {
            added = strcmp(member->string, "type") == 0 || add_column(table, member->string);
        }
    }
    return added && status == 0;
}

static bool find_columns(struct table *table)
{
    const struct report_request *request = table->request;
    bool found = !table->type || table->type == &syscall_event || add_column(table, "t_ns");
    for (size_t i = 0; table->type && i < table->type->field_count; i++) {
        found = found && add_column(table, table->type->fields[i].name);
    }
    for (size_t i = 0; found && !table->type && i < request->input_count; i++) {
        struct reader *reader;
        if (reader_open(&request->inputs[i], NULL, &reader) < 0) {
            return false;
        }
        found = table->of_samples ? add_sample_columns(table, reader_layout(reader))
                                  : add_event_columns(table, reader);
        reader_close(reader);
    }
    for (size_t i = 0; i < table->added.count; i++) {
        found = found && add_column(table, table->added.entries[i]->key);
    }
    if (found && !table->type && !table->of_samples &&
        !tally_find(&table->types, request->records)) {
        text_add(&table->scratch, "sample");
        for (size_t i = 0; i < table->types.count; i++) {
            text_printf(&table->scratch, ", %s", table->types.entries[i]->key);
        }
        const char *option = event_type_option(event_type_find(request->records));
        if (option) {
            text_printf(&table->scratch, " (timem %s records them)", option);
        }
        log_error("there are no records of type '%s'; the types here are %s", request->records,
                  text_string(&table->scratch));
        return false;
    }
    return found;
}

/* For each column of the table, its index in the layout, or LAYOUT_NONE. */
static void locate_values(const struct table *table, const struct layout *layout, size_t *places)
{
    for (size_t column = 0; column < table->columns.count; column++) {
        places[column] = layout_find(layout, table->columns.entries[column]->key);
    }
}

static void add_sample(struct table *table, const struct sample *sample, const size_t *places)
{
    add_u64(table, sample->seq);
    add_u64(table, sample->unix_ns);
    add_text(table, trigger_name(sample->trigger));
    add_u64(table, sample->period_ns);
    add_u64(table, sample->missed);
    for (size_t column = ARRAY_LENGTH(sample_columns); column < table->columns.count; column++) {
        size_t place = places[column];
        add_u64(table, place == LAYOUT_NONE ? VALUE_UNKNOWN : sample->values[place]);
    }
}

/* Ranks mostly have the same to say, and it is said once. */
static void warn_of_marks(struct table *table, const struct reader *reader)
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
        const struct tally_entry *said = tally_add(&table->warnings, line, 0);
        if (!said || said->count == 1) {
            log_warning("the table cannot mark what %s", strchr(line, ' ') + 1);
        }
    }
    text_free(&lines);
}

static bool write_rows(struct table *table, const char *name, struct reader *reader, uint64_t *rows)
{
    size_t places[COLUMNS_MAX] = {0};
    locate_values(table, reader_layout(reader), places);
    struct record record;
    int status;
    while ((status = reader_next(reader, &record)) > 0) {
        if (table->of_samples ? !record.sample : !record_is(&record, table->request->records)) {
            continue;
        }
        if (table->request->had_several) {
            add_text(table, name);
            add_item(table, json_get(json_get(reader_header(reader), "job"), "rank"));
        }
        if (record.sample) {
            add_sample(table, record.sample, places);
        }
        for (size_t i = 0; record.event && i < table->columns.count; i++) {
            add_item(table, json_get(record.event, table->columns.entries[i]->key));
        }
        if (!end_row(table)) {
            return false;
        }
        (*rows)++;
    }
    if (status == 0 && table->of_samples) {
        warn_of_marks(table, reader);
    }
    return status == 0;
}

static void add_heading(struct table *table)
{
    if (table->request->had_several) {
        add_text(table, "recording");
        add_text(table, "rank");
    }
    for (size_t i = 0; i < table->columns.count; i++) {
        add_text(table, table->columns.entries[i]->key);
    }
}

static bool write_table(struct table *table)
{
    const struct report_request *request = table->request;
    uint64_t rows = 0;
    bool written = true;
    for (size_t i = 0; written && i < request->input_count; i++) {
        struct reader *reader;
        if (reader_open(&request->inputs[i], &request->window, &reader) < 0) {
            return false;
        }
        if (i == 0) {
            add_heading(table);
            written = end_row(table);
        }
        char *name = utf8_repair(request->inputs[i].path);
        if (!name) {
            log_error("out of memory");
        }
        written = written && name && write_rows(table, name, reader, &rows);
        free(name);
        reader_close(reader);
    }
    if (written && rows == 0) {
        log_warning("there are no records of type '%s' to export", request->records);
    }
    return written;
}

enum report_status report_export_csv(const struct report_request *request)
{
    const struct event_type *type = event_type_find(request->records);
    /* A trace is too long to read twice. Other options' events show their own keys, and their
     * absence is an error. */
    bool is_fixed = type == &syscall_event || !event_type_option(type);
    struct table table = {.request = request,
                          .of_samples = strcmp(request->records, "sample") == 0,
                          .type = is_fixed ? type : NULL};
    bool written = find_columns(&table) && write_table(&table);
    tally_free(&table.columns);
    tally_free(&table.added);
    tally_free(&table.types);
    tally_free(&table.warnings);
    text_free(&table.out);
    text_free(&table.scratch);
    return written ? REPORT_OK : REPORT_TROUBLE;
}
