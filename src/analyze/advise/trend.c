#include "trend.h"

#include "timem/base/array.h"

#include <math.h>
#include <stdlib.h>

/* Programs fill their buffers and then level off, so small inputs mislead about large ones. Only
 * inputs within this factor of the nearest are fitted, unless that leaves too few. */
#define NEAR_FACTOR 5
#define NEAR_RUNS_MIN 4
#define SPAN_WANTED 2 /* the largest fitted input over the smallest */
#define SPAN_MIN 1.25

#define SLOPE_ERRORS_MIN 2  /* the slope, in its standard errors */
#define RISE_SHARE_MIN 0.05 /* what it adds over the fitted inputs, of the mean amount */
#define POWER_MIN 1.3
#define POWER_MAX 3
#define POWER_FIT_MIN 0.95 /* a stray run must not be taken for a power, which grows so fast */

struct fit {
    double slope;
    double mean;
    double explained_share; /* of the variance */
    bool is_clear;          /* it rises, by more than the runs' scatter explains */
};

static double identity(double value)
{
    return value;
}

static double logarithm(double value)
{
    return log(fmax(value, 1));
}

/* Least squares, after `axis` is applied to both sizes and amounts. */
static struct fit fit_line(const struct observation *runs, size_t count, double axis(double))
{
    double mean_x = 0;
    double mean_y = 0;
    for (size_t i = 0; i < count; i++) {
        mean_x += axis(runs[i].input_bytes) / (double)count;
        mean_y += axis(runs[i].amount) / (double)count;
    }
    double xx = 0;
    double xy = 0;
    double yy = 0;
    for (size_t i = 0; i < count; i++) {
        double x = axis(runs[i].input_bytes) - mean_x;
        double y = axis(runs[i].amount) - mean_y;
        xx += x * x;
        xy += x * y;
        yy += y * y;
    }
    double explained = xy * xy / xx;
    bool stands_out = count == 2 || explained * (double)(count - 2) >=
                                        SLOPE_ERRORS_MIN * SLOPE_ERRORS_MIN * (yy - explained);
    return (struct fit){xy / xx, mean_y, explained / yy, xy > 0 && stands_out};
}

/* Of sorted runs; 0 unless the amount has followed the input. */
static double find_slope(const struct observation *runs, size_t count)
{
    struct fit line = fit_line(runs, count, identity);
    double rise = line.slope * (runs[count - 1].input_bytes - runs[0].input_bytes);
    return line.is_clear && rise >= RISE_SHARE_MIN * line.mean ? line.slope : 0;
}

static int by_input(const void *left, const void *right)
{
    return COMPARE(((const struct observation *)left)->input_bytes,
                   ((const struct observation *)right)->input_bytes);
}

struct trend trend_fit(struct observation *runs, size_t count, double input_bytes)
{
    qsort(runs, count, sizeof *runs, by_input);
    double centre = fmin(fmax(input_bytes, runs[0].input_bytes), runs[count - 1].input_bytes);
    size_t first = 0;
    while (runs[first].input_bytes < centre) {
        first++;
    }
    size_t last = first;
    while (last - first + 1 < count) {
        double below = first > 0 ? centre / runs[first - 1].input_bytes : INFINITY;
        double above = last + 1 < count ? runs[last + 1].input_bytes / centre : INFINITY;
        if (fmin(below, above) > NEAR_FACTOR && last - first + 1 >= NEAR_RUNS_MIN &&
            runs[last].input_bytes >= SPAN_WANTED * runs[first].input_bytes) {
            break;
        }
        first -= below <= above;
        last += below > above;
    }
    struct trend trend = {TREND_UNKNOWN, 0, runs[first].input_bytes, runs[last].input_bytes};
    if (trend.to_bytes < SPAN_MIN * trend.from_bytes) {
        return trend;
    }
    struct fit power = fit_line(runs + first, last - first + 1, logarithm);
    trend.rate = find_slope(runs + first, last - first + 1);
    if (trend.rate > 0 && last - first >= 2 && power.slope >= POWER_MIN &&
        power.explained_share >= POWER_FIT_MIN) {
        return (struct trend){TREND_POWER, fmin(power.slope, POWER_MAX), trend.from_bytes,
                              trend.to_bytes};
    }
    trend.kind = trend.rate > 0 ? TREND_LINE : TREND_FLAT;
    return trend;
}

/* Below the smallest input, how much of a run is fixed cost is not known. */
double trend_scale(const struct trend *trend, struct observation run, double input_bytes)
{
    double size = fmax(input_bytes, trend->from_bytes);
    double factor = size / run.input_bytes;
    switch (trend->kind) {
    case TREND_UNKNOWN:
        return run.amount * fmax(size / trend->to_bytes, 1);
    case TREND_POWER:
        return run.amount * pow(factor, trend->rate);
    default:
        return fmax(run.amount + trend->rate * (size - run.input_bytes), 1);
    }
}
