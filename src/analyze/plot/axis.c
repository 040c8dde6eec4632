#include "axis.h"

#include <math.h>
#include <stdio.h>

/* The least of 1, 2 and 5 times a power of ten that is no less than `least`. */
static double round_step(double least)
{
    double power = pow(10, floor(log10(least)));
    double digits = least / power * (1 - 1e-9);
    return power * (digits <= 1 ? 1 : digits <= 2 ? 2 : digits <= 5 ? 5 : 10);
}

static void choose_unit(struct axis *axis, enum measure measure, double peak)
{
    static const char *const sizes[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    static const char *const counts[] = {"", "thousand", "million", "billion", "trillion"};
    bool bytes = measure == MEASURE_BYTES || measure == MEASURE_BYTE_RATE;
    size_t levels = bytes ? ARRAY_LENGTH(sizes) : ARRAY_LENGTH(counts);
    size_t level = 0;
    axis->divisor = 1;
    while (measure != MEASURE_CPUS && measure != MEASURE_TIME_SHARE &&
           peak >= 2000 * axis->divisor && level + 1 < levels) {
        axis->divisor *= bytes ? 1024 : 1000;
        level++;
    }
    const char *suffix = measure == MEASURE_CPUS         ? "CPUs"
                         : measure == MEASURE_TIME_SHARE ? "s/s"
                         : measure == MEASURE_BYTE_RATE  ? "/s"
                         : measure != MEASURE_RATE       ? ""
                         : level > 0                     ? "/s"
                                                         : "per second";
    snprintf(axis->unit, sizeof axis->unit, "%s%s", bytes ? sizes[level] : counts[level], suffix);
}

struct axis axis_for_values(enum measure measure, double peak, int steps)
{
    struct axis axis = {0};
    choose_unit(&axis, measure, peak);
    /* An idle job should look idle, not fill its chart with noise. */
    double least = measure == MEASURE_CPUS || measure == MEASURE_COUNT || peak <= 0 ? 1 : 0;
    double top = fmax(peak / axis.divisor, least);
    double step = round_step(top / (steps + 0.5));
    step = measure == MEASURE_COUNT && axis.divisor == 1 ? fmax(step, 1) : step;
    /* A peak just above a tick gets a little room, not a whole step. */
    double ticks = ceil(top / step - 0.35);
    axis.step = step * axis.divisor;
    axis.tick_count = (size_t)ticks + 1;
    axis.high = fmax(ticks * step, top) * axis.divisor;
    return axis;
}

struct axis axis_for_time(double start, double end, int steps)
{
    static const struct {
        const char *name;
        double seconds;
        double from; /* the shortest axis that uses it */
    } units[] = {{"ms", 1e-3, 0},
                 {"s", 1, 1},
                 {"min", 60, 600},
                 {"h", 3600, 3 * 3600},
                 {"days", 86400, 4 * 86400}};
    size_t unit = ARRAY_LENGTH(units) - 1;
    while (unit > 0 && end - start < units[unit].from) {
        unit--;
    }
    unit = unit == 0 && end >= 10 ? 1 : unit;
    struct axis axis = {.low = start, .high = end, .divisor = units[unit].seconds};
    snprintf(axis.unit, sizeof axis.unit, "%s", units[unit].name);
    axis.step = round_step((end - start) / axis.divisor / steps) * axis.divisor;
    axis.first = ceil(start / axis.step - 1e-6) + 0.0;
    axis.tick_count = (size_t)fmax(floor(end / axis.step + 1e-6) - axis.first + 1, 0);
    return axis;
}

double axis_tick(const struct axis *axis, size_t index)
{
    return (axis->first + (double)index) * axis->step;
}

struct human axis_tick_label(const struct axis *axis, size_t index)
{
    struct human label;
    int decimals = (int)fmin(fmax(ceil(-log10(axis->step / axis->divisor) - 1e-6), 0), 9);
    double value = axis_tick(axis, index) / axis->divisor;
    snprintf(label.text, sizeof label.text, "%.*f", value == 0 ? 0 : decimals, value);
    return label;
}

double axis_fraction(const struct axis *axis, double value)
{
    return fmin(fmax((value - axis->low) / (axis->high - axis->low), 0), 1);
}

struct human measure_format(enum measure measure, double value)
{
    bool bytes = measure == MEASURE_BYTES || measure == MEASURE_BYTE_RATE;
    bool rate = measure == MEASURE_RATE || measure == MEASURE_BYTE_RATE;
    struct human number = bytes ? human_bytes(value) : human_count(value);
    struct human result;
    snprintf(result.text, sizeof result.text, "%.30s%s", number.text, rate ? "/s" : "");
    return result;
}

const char *measure_name(enum measure measure)
{
    static const char *const names[] = {
        [MEASURE_CPUS] = "cpus",   [MEASURE_TIME_SHARE] = "share",
        [MEASURE_BYTES] = "bytes", [MEASURE_BYTE_RATE] = "byte_rate",
        [MEASURE_COUNT] = "count", [MEASURE_RATE] = "rate",
    };
    return names[measure];
}
