/* One line of a chart, in bounded memory. It is exact until it outgrows its limit; from then on,
 * neighbours merge into spans that keep their mean, lowest and highest value. */
#ifndef TIMEM_SERIES_SERIES_H
#define TIMEM_SERIES_SERIES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Times are seconds since the command's start, here and in plots. */
struct span {
    double start;
    double end;
    double mean; /* weighted by time */
    float low;
    float high;
    bool instant;   /* a level read at `end`; otherwise the values hold from start to end */
    bool after_gap; /* not joined to the span before */
};

/* Takes spans, in time order, and may change them: copies would be a quarter of a plot's work. */
struct span_sink {
    void (*add)(void *context, struct span *span);
    void *context;
};

static inline double seconds_of(uint64_t ns)
{
    return (double)ns / 1e9;
}

/* Start from {.limit = N}, with N at least 8. */
struct series {
    struct span *spans;
    size_t count;
    size_t capacity;
    size_t limit;
    double resolution; /* neighbours that together are no longer than this are merged */
};

/* Spans come in time order and do not overlap. */
void series_add(struct series *series, struct span span);

struct span_sink series_sink(struct series *series);

/* Merges what is finer than `resolution`. */
void series_thin(struct series *series, double resolution);

/* These return 0 for an empty series. */
double series_peak(const struct series *series);
double series_integral(const struct series *series);

void series_free(struct series *series);

#endif
