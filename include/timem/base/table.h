/* A table as data, so that the terminal and the page can show the same one. Start from {0}, declare
 * the columns, then add cells row by row. All text is made printable on its way in. If memory runs
 * out, `failed` is set, and table_print passes that on. */
#ifndef TIMEM_TABLE_H
#define TIMEM_TABLE_H

#include "timem/base/text.h"

#define TABLE_COLUMNS_MAX 16

enum align {
    ALIGN_LEFT,
    ALIGN_RIGHT
};

struct table {
    struct text title; /* one line, without its end; may be empty */
    struct text notes; /* whole lines, for below the rows */
    enum align aligns[TABLE_COLUMNS_MAX];
    size_t column_count;
    struct text cells; /* row by row, the headings first; each ends with a NUL */
    size_t cell_count;
    bool failed;
};

/* Appends to the title. Below a title, the terminal indents the rest. */
void table_title(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* Before any cell. If every heading is empty, no line is spent on them. */
void table_column(struct table *table, const char *heading, enum align align);

/* A row ends when it has a cell for every column, or at table_end_row, which adds empty ones. */
void table_cell(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);
void table_end_row(struct table *table);

/* Adds a line below the rows. */
void table_note(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* Appends whole lines, with each column as wide as its widest cell, and frees the table. */
void table_print(struct text *out, struct table *table);
void table_free(struct table *table);

/* From now on, table_print offers each table to `keep`, which may take it and leave {0}; NULL ends
 * that. So the page gets every table of a summary, whoever made it. For one thread only. */
void table_keep_printed(void (*keep)(void *context, struct table *table), void *context);

#endif
