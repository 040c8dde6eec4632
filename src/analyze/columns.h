/* A table whose columns are as wide as their cells. Start from {0}. */
#ifndef TIMEM_ANALYZE_COLUMNS_H
#define TIMEM_ANALYZE_COLUMNS_H

#include "timem/base/text.h"

#define COLUMNS_MAX 16

struct columns {
    struct text cells; /* each ends with a tab, or with a newline if it ends its row */
    size_t widths[COLUMNS_MAX];
    size_t next;
};

/* The cell is made safe for a terminal. The first column is set left, the others right. */
void columns_add(struct columns *columns, const char *format, ...) PRINTF_LIKE(2, 3);
void columns_end_row(struct columns *columns);

/* Appends the table and frees it. */
void columns_print(struct columns *columns, struct text *out);

#endif
