#include "timem/base/table.h"

#include "timem/base/number.h"
#include "timem/base/wording.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GAP 2
#define INDENT 4

static void (*keeper)(void *context, struct table *table);
static void *keeper_context;

void table_keep_printed(void (*keep)(void *context, struct table *table), void *context)
{
    keeper = keep;
    keeper_context = context;
}

PRINTF_LIKE(3, 0)
static void add_formatted(struct table *table, struct text *to, const char *format, va_list values)
{
    char *raw;
    if (vasprintf(&raw, format, values) < 0) {
        table->failed = true;
        return;
    }
    text_add_printable(to, raw);
    free(raw);
}

void table_title(struct table *table, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    add_formatted(table, &table->title, format, values);
    va_end(values);
}

void table_column(struct table *table, const char *heading, enum align align)
{
    if (table->column_count == TABLE_COLUMNS_MAX) {
        table->failed = true;
        return;
    }
    table->aligns[table->column_count++] = align;
    table_cell(table, "%s", heading);
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    add_formatted(table, &table->cells, format, values);
    va_end(values);
    text_add_bytes(&table->cells, "", 1);
    table->cell_count++;
}

void table_end_row(struct table *table)
{
    while (table->column_count > 0 && table->cell_count % table->column_count != 0) {
        table_cell(table, "%s", "");
    }
}

void table_note(struct table *table, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    add_formatted(table, &table->notes, format, values);
    va_end(values);
    text_add(&table->notes, "\n");
}

/* Blanks are owed until a cell follows them, so that no line ends in any. Returns the next row. */
static const char *print_row(struct text *out, const struct table *table, const char *cell,
                             const size_t *widths, size_t blanks)
{
    size_t start = out->length;
    for (size_t i = 0; i < table->column_count; i++, cell += strlen(cell) + 1) {
        size_t padding = widths[i] - wording_width(cell);
        blanks += table->aligns[i] == ALIGN_RIGHT ? padding : 0;
        if (*cell) {
            text_printf(out, "%*s%s", (int)blanks, "", cell);
            blanks = 0;
        }
        blanks += (table->aligns[i] == ALIGN_LEFT ? padding : 0) + (widths[i] > 0 ? GAP : 0);
    }
    text_add(out, out->length > start ? "\n" : "");
    return cell;
}

static void print_rows(struct text *out, const struct table *table, size_t indent)
{
    size_t widths[TABLE_COLUMNS_MAX] = {0};
    const char *cell = table->cells.data;
    for (size_t i = 0; i < table->cell_count; i++, cell += strlen(cell) + 1) {
        size_t *width = &widths[i % table->column_count];
        *width = u64_max(*width, wording_width(cell));
    }
    cell = table->cells.data;
    for (size_t row = 0; row < table->cell_count / table->column_count; row++) {
        cell = print_row(out, table, cell, widths, indent);
    }
}

void table_print(struct text *out, struct table *table)
{
    table_end_row(table);
    out->failed |=
        table->failed || table->title.failed || table->cells.failed || table->notes.failed;
    size_t indent = table->title.length > 0 ? INDENT : 0;
    if (table->title.length > 0) {
        text_printf(out, "%s\n", table->title.data);
    }
    if (table->column_count > 0 && !out->failed) {
        print_rows(out, table, indent);
    }
    for (const char *line = text_string(&table->notes); *line && !out->failed;) {
        size_t length = strcspn(line, "\n") + 1;
        text_printf(out, "%*s%.*s", (int)indent, "", (int)length, line);
        line += length;
    }
    if (keeper && !out->failed) {
        keeper(keeper_context, table);
    }
    table_free(table);
}

void table_free(struct table *table)
{
    text_free(&table->title);
    text_free(&table->notes);
    text_free(&table->cells);
    *table = (struct table){0};
}
