/* Every figure that either side has, with its value in each run. */
#ifndef TIMEM_COMPARE_ROWS_H
#define TIMEM_COMPARE_ROWS_H

#include "side.h"
#include "timem/base/noise.h"

#include "timem/report/figures.h"

enum side_id {
    BASE,
    NEW,
    SIDES
};

struct row {
    struct column column;
    const char *label;
    bool is_figure;
    enum figure_form form;
    struct run_values runs[SIDES];
    long double medians[SIDES];    /* NaN unless every run has the figure */
    struct quality quality[SIDES]; /* the worst of the runs' */
    bool is_upper_bound[SIDES];    /* of the peak memory; `quality` has no word for it */
};

/* Start from {0}. They borrow from the sides. */
struct rows {
    struct row *items;
    size_t count;
    size_t capacity;
};

void rows_gather(struct rows *rows, const struct side sides[SIDES]);
void rows_free(struct rows *rows);

struct row *rows_find(const struct rows *rows, const char *name, size_t length);

/* What stands before the value: ">=", "<=", "~" or "". */
const char *row_sign(const struct row *row, enum side_id side);
bool row_is_inexact(const struct row *row, enum side_id side);

/* The change from one median to the other, in percent. */
double row_change(const struct row *row);

struct human row_human(const struct row *row, long double value);

#endif
