/* Units and round numbers for axes. */
#ifndef TIMEM_PLOT_AXIS_H
#define TIMEM_PLOT_AXIS_H

#include "timem/base/number.h"

enum measure {
    MEASURE_CPUS,
    MEASURE_TIME_SHARE,
    MEASURE_BYTES,
    MEASURE_BYTE_RATE,
    MEASURE_COUNT,
    MEASURE_RATE
};

/* Tick i stands at (first + i) * step, in the values' own unit. */
struct axis {
    double low;
    double high;
    double step;
    double first;
    size_t tick_count;
    double divisor; /* from the values' unit to the one shown */
    char unit[24];  /* may be empty */
};

/* From 0 to just above `peak`, with about `steps` steps. */
struct axis axis_for_values(enum measure measure, double peak, int steps);

/* From `start` to `end` exactly, with at most `steps` steps. */
struct axis axis_for_time(double start, double end, int steps);

double axis_tick(const struct axis *axis, size_t index);
struct human axis_tick_label(const struct axis *axis, size_t index);

/* Where a value lies, from 0 at `low` to 1 at `high`, and never outside. */
double axis_fraction(const struct axis *axis, double value);

/* The value with its unit: "1.50 GiB/s". */
struct human measure_format(enum measure measure, double value);

/* The name by which the page's script knows it. */
const char *measure_name(enum measure measure);

#endif
