/* Rows of values over time, in a fixed number of columns that widen as later times arrive. */
#ifndef TIMEM_PLOT_GRID_H
#define TIMEM_PLOT_GRID_H

#include "series.h"

#define GRID_COLUMNS 512

/* Empty while `seconds` is 0. */
struct cell {
    double sum; /* of value times seconds */
    double seconds;
    float low;
    float high;
};

struct grid {
    struct cell *cells;
    size_t rows;
    double origin;
    double step; /* the width of a column */
};

/* `length` is a first guess at the time to cover. False without memory. */
bool grid_init(struct grid *grid, size_t rows, double origin, double length);
void grid_free(struct grid *grid);

void grid_add_span(struct grid *grid, size_t row, const struct span *span);

/* Adds the series as its mean in each column, so that a cell's low and high compare whole series,
 * not the moments within one. */
void grid_add_means(struct grid *grid, size_t row, const struct series *series);

/* All that a row holds between two times, each column weighed by its share of that time. */
struct cell grid_read(const struct grid *grid, size_t row, double start, double end);

/* Appends a row's columns up to `end`. */
void grid_copy_row(const struct grid *grid, size_t row, double end, struct series *series);

#endif
