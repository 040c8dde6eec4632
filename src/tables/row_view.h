/* Shows rows in a report's table, in the columns that their fields declare. */
#ifndef TIMEM_ROW_VIEW_H
#define TIMEM_ROW_VIEW_H

#include "timem/tables/rows.h"

struct row_view {
    struct table *table;
    const struct row_type *type;
    const struct row_list *list; /* a column that JSON may omit is shown if a row here has it */
    const void *context;         /* for the fields' `show` */
};

void row_view_add_columns(const struct row_view *view);

/* With a label, the row is one of sums, and the label takes the place of its name. */
void row_view_add(const struct row_view *view, const void *row, const char *label);

/* Adds the columns and every row, in the list's order. Rows past the type's `shown_max` are minor.
 * With `has_sums`, one row stands for those, and one for the rows that were cut. */
void row_view_add_all(const struct row_view *view, bool has_sums);

/* For `show`: "12.5%", or "-" if the part is unknown. */
void cell_add_share(struct cell *cell, uint64_t part, double whole);

#endif
