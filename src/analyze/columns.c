#include "columns.h"

#include "plot/label.h"

#include "timem/base/number.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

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
    size_t width = label_width(text_string(&columns->cells) + start);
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
    for (char *cell = columns->cells.data; !out->failed && cell && *cell;) {
        size_t size = strcspn(cell, "\t\n");
        bool ends_row = cell[size] == '\n';
        cell[size] = '\0';
        int padding = (int)(columns->widths[column] - label_width(cell));
        blanks += column > 0 ? 2 + padding : 0;
        if (size > 0) {
            text_printf(out, "%*s%s", blanks, "", cell);
            blanks = 0;
        }
        blanks += column++ > 0 ? 0 : padding;
        if (ends_row) {
            text_add(out, "\n");
            column = 0;
            blanks = 0;
        }
        cell += size + 1;
    }
    text_free(&columns->cells);
    *columns = (struct columns){0};
}
