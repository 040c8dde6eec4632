/* Units and round numbers for axes. */
#ifndef TIMEM_PLOT_AXIS_H
#define TIMEM_PLOT_AXIS_H

#include "timem/model/column.h"

enum scale {
    SCALE_CPUS,
    SCALE_COUNT,  /* whole things: "2 thousand" */
    SCALE_NUMBER, /* "0.5 per second", "2 thousand celsius" */
    SCALE_METRIC, /* "2 kW" */
    SCALE_BINARY  /* "2 KiB/s" */
};

/* How the values of a chart are written. */
struct measure {
    enum scale scale;
    char unit[24]; /* printable; may be empty */
};

/* The measure of what a plot shows for the column: a counter's rate, or a level. */
struct measure measure_of_column(const struct column *column);

/* Tick i stands at (first + i) * step, in the values' own unit. */
struct axis {
    double low;
    double high;
    double step;
    double first;
    size_t tick_count;
    double divisor; /* from the values' unit to the one shown */
    char unit[40];  /* may be empty */
    bool is_of_dates;
};

/* An axis from 0 to just above `peak`, with about `steps` steps. */
struct axis axis_for_values(struct measure measure, double peak, int steps);

/* An axis from `start` to `end` exactly, with at most `steps` steps. */
struct axis axis_for_time(double start, double end, int steps, bool is_of_dates);

double axis_tick(const struct axis *axis, size_t index);
struct human axis_tick_label(const struct axis *axis, size_t index);

/* Where a value lies, from 0 at `low` to 1 at `high`, and never outside. */
double axis_fraction(const struct axis *axis, double value);

/* The value with its unit: "1.50 GiB/s". */
struct human measure_format(struct measure measure, double value);

/* The scale's name in the page's script. */
const char *scale_name(enum scale scale);

#endif
