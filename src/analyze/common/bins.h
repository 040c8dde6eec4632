/* Rows of values over time, in a fixed number of bins that widen as later times arrive. */
#ifndef TIMEM_SERIES_BINS_H
#define TIMEM_SERIES_BINS_H

#include "series.h"

#define BINS_PER_ROW 512

/* Empty while `seconds` is 0. */
struct bin {
    double sum; /* of value times seconds */
    double seconds;
    float low;
    float high;
};

struct bins {
    struct bin *all;
    size_t rows;
    double origin;
    double step; /* the width of a bin */
};

/* `length` is a first guess at the time to cover. */
void bins_init(struct bins *bins, size_t rows, double origin, double length);
void bins_free(struct bins *bins);

void bins_add_span(struct bins *bins, size_t row, const struct span *span);

/* Adds the series as its mean in each bin, so that a bin's low and high compare whole series,
 * not the moments within one. */
void bins_add_means(struct bins *bins, size_t row, const struct series *series);

/* All that a row holds between two times, each bin weighed by its share of that time. */
struct bin bins_read(const struct bins *bins, size_t row, double start, double end);

/* Appends a row's bins up to `end`. */
void bins_copy_row(const struct bins *bins, size_t row, double end, struct series *series);

#endif
