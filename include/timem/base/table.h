/* A table as data, so that the terminal and the page can show the same one. Start from {0}, declare
 * the columns, then add cells row by row. All text is made printable on its way in. If memory runs
 * out, `failed` is set, and table_print passes that on. */
#ifndef TIMEM_TABLE_H
#define TIMEM_TABLE_H

#include "timem/base/text.h"

#define TABLE_COLUMNS_MAX 16

/* Cells hold their whole text. The last two are left-aligned, and a renderer may shorten them. */
enum align {
    ALIGN_LEFT,
    ALIGN_RIGHT,
    ALIGN_NAME, /* may lose its end */
    ALIGN_PATH  /* may lose its outer folders */
};

/* A table holds all of its rows, and says which of them a reader can do without. */
enum row_kind {
    ROW_MAIN,
    ROW_MINOR, /* a renderer may leave it out */
    ROW_REST   /* sums up the minor rows, and is shown only in their place */
};

struct table {
    struct text title; /* one line, without its end; may be empty */
    struct text notes; /* whole lines, for below the rows */
    enum align aligns[TABLE_COLUMNS_MAX];
    size_t column_count;
    struct text cells; /* row by row, the headings first; each ends with a NUL */
    size_t cell_count;
    struct text row_kinds;  /* a byte for each row below the headings */
    enum row_kind row_kind; /* of the rows that are added from now on; the caller sets it */
    size_t omitted;         /* minor rows that were too many to add; the caller sets it */
    const char *row_noun;   /* "figure", for counting hidden rows; may be NULL */
    bool is_minor;          /* a terminal shows it only with --all */
    bool failed;
};

/* Appends to the title. Below a title, the terminal indents the rest. */
void table_title(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* Before any cell. If every heading is empty, no line is spent on them. */
void table_column(struct table *table, const char *heading, enum align align);

/* A row ends when it has a cell for every column, or at table_end_row, which adds empty ones. */
void table_cell(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);
void table_end_row(struct table *table);

/* Adds a line below the rows. It must hold on the page too, so it names no --all or --json. */
void table_note(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* For renderers. Row 0 is the headings, and `cells` is a cell followed by the rest of its row. */
struct table_row {
    size_t number;
    enum row_kind kind;
    const char *cells;
};

/* Steps through the rows; start from {0}. */
bool table_next_row(const struct table *table, struct table_row *row);
size_t table_count_rows(const struct table *table, enum row_kind kind);
bool table_has_failed(const struct table *table);

struct table_style {
    bool all;                /* every row, and every cell whole */
    const char *option_name; /* "--all", if the reader can use it to see hidden rows; or NULL */
};

/* Appends whole lines for a terminal. The last row must have been ended. */
void table_render(struct text *out, const struct table *table, struct table_style style);

/* Renders the main rows, and frees the table. */
void table_print(struct text *out, struct table *table);
void table_free(struct table *table);

#endif
