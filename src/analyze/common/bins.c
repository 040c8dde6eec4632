#include "bins.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Less than this share of a bin is rounding. */
#define SLIVER 1e-6

void bins_init(struct bins *bins, size_t rows, double origin, double length)
{
    *bins = (struct bins){.all = calloc(rows * BINS_PER_ROW, sizeof *bins->all),
                          .rows = rows,
                          .origin = origin,
                          .step = fmax(length, 1e-6) / BINS_PER_ROW};
}

void bins_free(struct bins *bins)
{
    free(bins->all);
    *bins = (struct bins){0};
}

static void bin_merge(struct bin *bin, struct bin other)
{
    if (other.seconds > 0) {
        bin->low = bin->seconds > 0 && bin->low < other.low ? bin->low : other.low;
        bin->high = bin->seconds > 0 && bin->high > other.high ? bin->high : other.high;
        bin->sum += other.sum;
        bin->seconds += other.seconds;
    }
}

static void reach(struct bins *bins, double time)
{
    while (time - bins->origin > bins->step * BINS_PER_ROW) {
        for (size_t row = 0; row < bins->rows; row++) {
            struct bin *row_bins = bins->all + row * BINS_PER_ROW;
            for (size_t i = 0; i < BINS_PER_ROW / 2; i++) {
                row_bins[i] = row_bins[2 * i];
                bin_merge(&row_bins[i], row_bins[2 * i + 1]);
            }
            memset(row_bins + BINS_PER_ROW / 2, 0, BINS_PER_ROW / 2 * sizeof *row_bins);
        }
        bins->step *= 2;
    }
}

/* A stretch of time, measured in bins. It touches those from `first` up to `end`. */
struct extent {
    double from;
    double to;
    size_t first;
    size_t end;
};

static struct extent extent_of(const struct bins *bins, double start, double end)
{
    double from = fmin(fmax((start - bins->origin) / bins->step, 0), BINS_PER_ROW);
    double to = fmin(fmax((end - bins->origin) / bins->step, 0), BINS_PER_ROW);
    size_t first = (size_t)fmin(from + SLIVER, BINS_PER_ROW - 1);
    return (struct extent){from, to, first, (size_t)fmax(ceil(to - SLIVER), (double)first + 1)};
}

/* Never 0, so that a lone value, which has no length, still shows. */
static double share_of(const struct extent *extent, size_t bin)
{
    double from = extent->from > (double)bin ? extent->from : (double)bin;
    double to = extent->to < (double)bin + 1 ? extent->to : (double)bin + 1;
    return to - from > SLIVER ? to - from : SLIVER;
}

static void spread_span(const struct bins *bins, struct bin *row_bins, const struct span *span)
{
    struct extent extent = extent_of(bins, span->start, span->end);
    for (size_t i = extent.first; i < extent.end; i++) {
        double seconds = share_of(&extent, i) * bins->step;
        bin_merge(&row_bins[i], (struct bin){span->mean * seconds, seconds, span->low, span->high});
    }
}

void bins_add_span(struct bins *bins, size_t row, const struct span *span)
{
    reach(bins, span->end);
    spread_span(bins, bins->all + row * BINS_PER_ROW, span);
}

void bins_add_means(struct bins *bins, size_t row, const struct series *series)
{
    if (series->count == 0) {
        return;
    }
    reach(bins, series->spans[series->count - 1].end);
    struct bin own[BINS_PER_ROW] = {0};
    for (size_t i = 0; i < series->count; i++) {
        spread_span(bins, own, &series->spans[i]);
    }
    for (size_t i = 0; i < BINS_PER_ROW; i++) {
        if (own[i].seconds > 0) {
            own[i].low = own[i].high = (float)(own[i].sum / own[i].seconds);
            bin_merge(&bins->all[row * BINS_PER_ROW + i], own[i]);
        }
    }
}

struct bin bins_read(const struct bins *bins, size_t row, double start, double end)
{
    struct bin total = {0};
    struct extent extent = extent_of(bins, start, end);
    for (size_t i = extent.first; i < extent.end && extent.from < BINS_PER_ROW; i++) {
        struct bin bin = bins->all[row * BINS_PER_ROW + i];
        bin.sum *= share_of(&extent, i);
        bin.seconds *= share_of(&extent, i);
        bin_merge(&total, bin);
    }
    return total;
}

void bins_copy_row(const struct bins *bins, size_t row, double end, struct series *series)
{
    const struct bin *row_bins = bins->all + row * BINS_PER_ROW;
    for (size_t i = 0; i < BINS_PER_ROW; i++) {
        double start = bins->origin + (double)i * bins->step;
        if (row_bins[i].seconds > 0) {
            series_add(series, (struct span){.start = fmin(start, end),
                                             .end = fmin(start + bins->step, end),
                                             .mean = row_bins[i].sum / row_bins[i].seconds,
                                             .low = row_bins[i].low,
                                             .high = row_bins[i].high,
                                             .after_gap = i == 0 || row_bins[i - 1].seconds == 0});
        }
    }
}
