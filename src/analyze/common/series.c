#include "series.h"

#include "timem/base/array.h"

#include <math.h>
#include <stdlib.h>

/* Merges `next` into `span` if both fit in `resolution`. A gap between them is then too fine to
 * draw. */
static bool absorb(struct span *span, const struct span *next, double resolution)
{
    if (next->end - span->start > resolution) {
        return false;
    }
    double length = next->end - next->start;
    double both = span->end - span->start + length;
    span->mean += (next->mean - span->mean) * (both > 0 ? length / both : 0.5);
    span->low = next->low < span->low ? next->low : span->low;
    span->high = next->high > span->high ? next->high : span->high;
    span->end = next->end;
    span->instant = false;
    return true;
}

void series_thin(struct series *series, double resolution)
{
    series->resolution = fmax(series->resolution, resolution);
    size_t kept = 0;
    for (size_t i = 0; i < series->count; i++) {
        if (kept == 0 || !absorb(&series->spans[kept - 1], &series->spans[i], resolution)) {
            series->spans[kept++] = series->spans[i];
        }
    }
    series->count = kept;
}

/* Frees a quarter of the series, so that the cost of thinning is constant per span added. */
static void make_room(struct series *series)
{
    double length = series->spans[series->count - 1].end - series->spans[0].start;
    /* A burst of fast sampling in a long run gives up no more of its detail than it must. */
    double resolution = fmax(series->resolution, length / (double)series->limit / 1024);
    do {
        resolution *= 1.5;
        series_thin(series, resolution);
    } while (series->count > series->limit / 4 * 3);
}

static void add_to_series(void *context, struct span *span)
{
    struct series *series = context;
    if (series->count > 0 && absorb(&series->spans[series->count - 1], span, series->resolution)) {
        return;
    }
    if (series->count == series->limit) {
        make_room(series);
    }
    ARRAY_RESERVE(series->spans, series->capacity, series->count + 1);
    series->spans[series->count++] = *span;
}

void series_add(struct series *series, struct span span)
{
    add_to_series(series, &span);
}

struct span_sink series_sink(struct series *series)
{
    return (struct span_sink){add_to_series, series};
}

double series_peak(const struct series *series)
{
    double peak = 0;
    for (size_t i = 0; i < series->count; i++) {
        peak = fmax(peak, series->spans[i].high);
    }
    return peak;
}

double series_integral(const struct series *series)
{
    double sum = 0;
    for (size_t i = 0; i < series->count; i++) {
        sum += series->spans[i].mean * (series->spans[i].end - series->spans[i].start);
    }
    return sum;
}

void series_free(struct series *series)
{
    free(series->spans);
    *series = (struct series){.limit = series->limit};
}
