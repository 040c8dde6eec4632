#include "axis.h"

#include "label.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* The least of 1, 2 and 5 times a power of ten that is no less than `least`. */
static double round_step(double least)
{
    double power = pow(10, floor(log10(least)));
    double digits = least / power * (1 - 1e-9);
    return power * (digits <= 1 ? 1 : digits <= 2 ? 2 : digits <= 5 ? 5 : 10);
}

struct measure measure_of_column(const struct column *column)
{
    static const struct measure known[][2] = {
        [UNIT_NS] = {{SCALE_NUMBER, "s"}, {SCALE_NUMBER, "s/s"}},
        [UNIT_BYTES] = {{SCALE_BINARY, "B"}, {SCALE_BINARY, "B/s"}},
        [UNIT_COUNT] = {{SCALE_COUNT, ""}, {SCALE_NUMBER, "/s"}},
        [UNIT_PERCENT] = {{SCALE_COUNT, "%"}, {SCALE_NUMBER, "%/s"}},
        [UNIT_MICROJOULES] = {{SCALE_METRIC, "J"}, {SCALE_METRIC, "W"}},
        [UNIT_HERTZ] = {{SCALE_METRIC, "Hz"}, {SCALE_METRIC, "Hz/s"}},
    };
    bool is_rate = column->kind == KIND_COUNTER;
    if (column->unit != UNIT_OTHER) {
        return known[column->unit][is_rate];
    }
    struct measure measure = {is_rate ? SCALE_NUMBER : SCALE_COUNT, ""};
    struct label unit = label_of(column_unit_name(column));
    size_t room = sizeof measure.unit - sizeof "/s";
    unit.text[wording_fit(unit.text, room, room)] = '\0';
    snprintf(measure.unit, sizeof measure.unit, "%.*s%s", (int)room, unit.text,
             is_rate ? "/s" : "");
    return measure;
}

/* Chooses the unit in which `peak` is below `limit`. */
static void choose_unit(struct axis *axis, struct measure measure, double peak, double limit)
{
    static const char *const binary[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
    static const char *const metric[] = {"", "k", "M", "G", "T", "P", "E"};
    static const char *const words[] = {"", "thousand", "million", "billion", "trillion"};
    bool has_prefix = measure.scale == SCALE_BINARY || measure.scale == SCALE_METRIC;
    size_t levels = has_prefix ? ARRAY_LENGTH(binary) : ARRAY_LENGTH(words);
    size_t level = 0;
    axis->divisor = 1;
    while (measure.scale != SCALE_CPUS && peak >= limit * axis->divisor && level + 1 < levels) {
        axis->divisor *= measure.scale == SCALE_BINARY ? 1024 : 1000;
        level++;
    }
    bool is_bare_rate = strcmp(measure.unit, "/s") == 0;
    const char *const *prefixes = !has_prefix                     ? words
                                  : measure.scale == SCALE_BINARY ? binary
                                                                  : metric;
    snprintf(axis->unit, sizeof axis->unit, "%s%s%s", prefixes[level],
             level > 0 && !has_prefix && *measure.unit && !is_bare_rate ? " " : "",
             level == 0 && is_bare_rate ? "per second" : measure.unit);
}

struct axis axis_for_values(struct measure measure, double peak, int steps)
{
    struct axis axis = {0};
    choose_unit(&axis, measure, peak, 2000);
    /* An idle job should look idle, not fill its chart with noise. */
    double least = measure.scale == SCALE_CPUS || measure.scale == SCALE_COUNT || peak <= 0 ? 1 : 0;
    double top = fmax(peak / axis.divisor, least);
    double step = round_step(top / (steps + 0.5));
    step = measure.scale == SCALE_COUNT && axis.divisor == 1 ? fmax(step, 1) : step;
    /* A peak just above a tick gets a little room, not a whole step. */
    double ticks = ceil(top / step - 0.35);
    axis.step = step * axis.divisor;
    axis.tick_count = (size_t)ticks + 1;
    axis.high = fmax(ticks * step, top) * axis.divisor;
    return axis;
}

struct axis axis_for_time(double start, double end, int steps, bool is_of_dates)
{
    static const struct {
        const char *name;
        double seconds;
        double from; /* the shortest axis that uses this unit */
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
    struct axis axis = {
        .low = start, .high = end, .divisor = units[unit].seconds, .is_of_dates = is_of_dates};
    snprintf(axis.unit, sizeof axis.unit, "%s", units[unit].name);
    /* A date's label is twice as wide as a number's, and shows no part of its unit. */
    double least = (end - start) / axis.divisor / steps;
    axis.step = round_step(is_of_dates ? fmax(2 * least, 1) : least) * axis.divisor;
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
    struct human label = {""};
    struct tm date;
    if (axis->is_of_dates && gmtime_r(&(time_t){(time_t)axis_tick(axis, index)}, &date)) {
        strftime(label.text, sizeof label.text,
                 axis->divisor >= 86400  ? "%b %d"
                 : axis->divisor >= 3600 ? "%a %R"
                 : axis->divisor >= 60   ? "%R"
                                         : "%T",
                 &date);
        return label;
    }
    int decimals = (int)fmin(fmax(ceil(-log10(axis->step / axis->divisor) - 1e-6), 0), 9);
    double value = axis_tick(axis, index) / axis->divisor;
    snprintf(label.text, sizeof label.text, "%.*f", value == 0 ? 0 : decimals, value);
    return label;
}

double axis_fraction(const struct axis *axis, double value)
{
    return fmin(fmax((value - axis->low) / (axis->high - axis->low), 0), 1);
}

struct human measure_format(struct measure measure, double value)
{
    struct axis axis = {.divisor = 1};
    struct human result;
    if (measure.scale == SCALE_BINARY) {
        snprintf(result.text, sizeof result.text, "%.20s%.2s", human_bytes(value).text,
                 measure.unit + strlen("B"));
    } else if (measure.scale == SCALE_METRIC) {
        choose_unit(&axis, measure, value, 1000);
        snprintf(result.text, sizeof result.text, "%.3g %.8s", value / axis.divisor, axis.unit);
    } else {
        const char *unit = measure.scale == SCALE_CPUS ? "" : measure.unit;
        snprintf(result.text, sizeof result.text, "%.12s%s%s", human_count(value).text,
                 strchr("/%", *unit) ? "" : " ", unit);
    }
    return result;
}

const char *scale_name(enum scale scale)
{
    static const char *const names[] = {[SCALE_CPUS] = "cpus",
                                        [SCALE_COUNT] = "count",
                                        [SCALE_NUMBER] = "number",
                                        [SCALE_METRIC] = "metric",
                                        [SCALE_BINARY] = "binary"};
    return names[scale];
}
