#include "timem/base/table.h"

#include "timem/base/number.h"
#include "timem/base/wording.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GAP 2
#define INDENT 4

/* Names and paths are shortened until the table fits the screen, but together they keep this much.
 */
#define SCREEN_WIDTH 80
#define NAMES_WIDTH_MIN 32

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
    text_add_printable(&table->cells, heading);
    text_add_bytes(&table->cells, "", 1);
    table->cell_count++;
}

void table_cell(struct table *table, const char *format, ...)
{
    if (table->column_count > 0 && table->cell_count % table->column_count == 0) {
        text_add_bytes(&table->row_kinds, &(char){(char)table->row_kind}, 1);
    }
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

bool table_has_failed(const struct table *table)
{
    return table->failed || table->title.failed || table->cells.failed || table->notes.failed ||
           table->row_kinds.failed;
}

bool table_next_row(const struct table *table, struct table_row *row)
{
    if (!row->cells) {
        row->cells = table->cells.data;
        return table->column_count > 0 && !table_has_failed(table);
    }
    if (++row->number >= table->cell_count / table->column_count) {
        return false;
    }
    for (size_t i = 0; i < table->column_count; i++) {
        row->cells += strlen(row->cells) + 1;
    }
    row->kind = (enum row_kind)table->row_kinds.data[row->number - 1];
    return true;
}

size_t table_count_rows(const struct table *table, enum row_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < table->row_kinds.length; i++) {
        count += table->row_kinds.data[i] == (char)kind;
    }
    return count;
}

static bool may_shorten(enum align align)
{
    return align == ALIGN_NAME || align == ALIGN_PATH;
}

static void narrow_names(const struct table *table, size_t *widths, size_t indent)
{
    size_t fixed = indent;
    size_t names = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        fixed += i > 0 && widths[i] > 0 ? GAP : 0;
        *(may_shorten(table->aligns[i]) ? &names : &fixed) += widths[i];
    }
    for (size_t room = u64_max(u64_excess(SCREEN_WIDTH, fixed), NAMES_WIDTH_MIN); names > room;
         names--) {
        size_t *widest = NULL;
        for (size_t i = 0; i < table->column_count; i++) {
            if (may_shorten(table->aligns[i]) && (!widest || widths[i] > *widest)) {
                widest = &widths[i];
            }
        }
        --*widest;
    }
}

/* Blanks are owed until a cell follows them, so that no line ends in any. */
static void print_row(struct text *out, const struct table *table, const char *cell,
                      const size_t *widths, size_t blanks)
{
    size_t row_start = out->length;
    for (size_t i = 0; i < table->column_count; i++, cell += strlen(cell) + 1) {
        size_t width = wording_width(cell);
        bool is_right = table->aligns[i] == ALIGN_RIGHT;
        blanks += is_right ? widths[i] - width : 0;
        if (*cell) {
            text_printf(out, "%*s", (int)blanks, "");
            blanks = 0;
        }
        size_t start = out->length;
        if (width <= widths[i]) {
            text_add(out, cell);
        } else {
            (table->aligns[i] == ALIGN_PATH ? wording_add_path : wording_add_short)(out, cell,
                                                                                    widths[i]);
            width = out->failed ? 0 : wording_width(out->data + start);
        }
        blanks += (is_right ? 0 : u64_excess(widths[i], width)) + (widths[i] > 0 ? GAP : 0);
    }
    text_add(out, out->length > row_start ? "\n" : "");
}

static void print_rows(struct text *out, const struct table *table, size_t indent, bool all)
{
    enum row_kind hidden = all ? ROW_REST : ROW_MINOR;
    size_t widths[TABLE_COLUMNS_MAX] = {0};
    for (struct table_row row = {0}; table_next_row(table, &row);) {
        const char *cell = row.cells;
        for (size_t i = 0; row.kind != hidden && i < table->column_count; i++) {
            widths[i] = u64_max(widths[i], wording_width(cell));
            cell += strlen(cell) + 1;
        }
    }
    if (!all) {
        narrow_names(table, widths, indent);
    }
    for (struct table_row row = {0}; table_next_row(table, &row);) {
        if (row.kind != hidden) {
            print_row(out, table, row.cells, widths, indent);
        }
    }
}

static void count_hidden(struct text *out, const struct table *table, size_t indent,
                         struct table_style style)
{
    size_t count = table->omitted + (style.all ? 0 : table_count_rows(table, ROW_MINOR));
    const char *option = style.option_name;
    if (count == 0 || table_count_rows(table, ROW_REST) > 0) {
        return;
    }
    text_printf(out, "%*s", (int)indent, "");
    if (option && table->row_noun) {
        text_printf(out, "%s shows %zu more %s%s.\n", option, count, table->row_noun,
                    plural(count));
    } else if (option) {
        text_printf(out, "... and %zu more, which %s shows\n", count, option);
    } else {
        text_printf(out, "... and %zu more\n", count);
    }
}

void table_render(struct text *out, const struct table *table, struct table_style style)
{
    out->failed |= table_has_failed(table);
    size_t indent = table->title.length > 0 ? INDENT : 0;
    if (table->title.length > 0) {
        text_printf(out, "%s\n", table->title.data);
    }
    print_rows(out, table, indent, style.all);
    count_hidden(out, table, indent, style);
    for (const char *line = text_string(&table->notes); *line && !out->failed;) {
        size_t length = strcspn(line, "\n") + 1;
        text_printf(out, "%*s%.*s", (int)indent, "", (int)length, line);
        line += length;
    }
}

void table_print(struct text *out, struct table *table)
{
    table_end_row(table);
    table_render(out, table, (struct table_style){0});
    table_free(table);
}

void table_free(struct table *table)
{
    text_free(&table->title);
    text_free(&table->notes);
    text_free(&table->cells);
    text_free(&table->row_kinds);
    *table = (struct table){0};
}
