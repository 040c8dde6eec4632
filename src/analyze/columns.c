#include "columns.h"

#include "timem/number.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static size_t count_characters(const char *text, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++) {
        count += ((unsigned char)text[i] & 0xc0) != 0x80;
    }
    return count;
}

void columns_add(struct columns *columns, const char *format, ...)
{
    char cell[512];
    va_list values;
    va_start(values, format);
    vsnprintf(cell, sizeof cell, format, values);
    va_end(values);
    if (columns->next == COLUMNS_MAX) {
        return;
    }
    size_t start = columns->cells.length;
    text_add_printable(&columns->cells, cell);
    size_t width =
        count_characters(text_string(&columns->cells) + start, columns->cells.length - start);
    columns->widths[columns->next] = u64_max(columns->widths[columns->next], width);
    columns->next++;
    text_add(&columns->cells, "\t");
}

void columns_end_row(struct columns *columns)
{
    if (columns->next > 0 && !columns->cells.failed) {
        columns->cells.data[columns->cells.length - 1] = '\n';
    }
    columns->next = 0;
}

void columns_print(struct columns *columns, struct text *out)
{
    out->failed |= columns->cells.failed;
    size_t column = 0;
    int blanks = 0;
    for (const char *cell = text_string(&columns->cells); !out->failed && *cell;) {
        size_t size = strcspn(cell, "\t\n");
        int padding = (int)(columns->widths[column] - count_characters(cell, size));
        blanks += column > 0 ? 2 + padding : 0;
        if (size > 0) {
            text_printf(out, "%*s%.*s", blanks, "", (int)size, cell);
            blanks = 0;
        }
        blanks += column++ > 0 ? 0 : padding;
        if (cell[size] == '\n') {
            text_add(out, "\n");
            column = 0;
            blanks = 0;
        }
        cell += size + 1;
    }
    text_free(&columns->cells);
    *columns = (struct columns){0};
}
