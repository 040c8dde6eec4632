#include "../../src/analyze/plot/axis.h"
#include "../../src/analyze/plot/grid.h"
#include "../../src/analyze/plot/label.h"
#include "../../src/analyze/plot/meter.h"
#include "random.h"

#include "timem/base/clock.h"

#include <criterion/criterion.h>
#include <math.h>

#define WINDOW_NS (95 * NS_PER_MS)

static struct span flat(double start, double end, double value)
{
    return (struct span){start, end, value, (float)value, (float)value, false, false};
}

Test(plot, thinning_keeps_extremes_and_area_within_the_limit)
{
    for (uint64_t seed = 0; seed < 50; seed++) {
        uint64_t state = seed;
        struct series series = {.limit = 8 + random_below(&state, 200)};
        double time = 0;
        double area = 0;
        double peak = 0;
        for (int i = 0; i < 20000; i++) {
            /* Lengths from none to hours, as rate changes and pauses give. */
            double length = (double)random_below(&state, 10) * pow(10, floor(i / 2500.0) - 4);
            double value = (double)random_below(&state, random_below(&state, 500) ? 100 : 100000);
            series_add(&series, flat(time, time + length, value));
            time += length;
            area += length * value;
            peak = fmax(peak, value);
        }
        cr_assert_leq(series.count, series.limit);
        cr_assert_geq(series.count, series.limit / 4);
        cr_assert_eq(series_peak(&series), peak);
        cr_assert_float_eq(series_integral(&series) / area, 1, 1e-9);
        for (size_t i = 1; i < series.count; i++) {
            cr_assert_eq(series.spans[i].start, series.spans[i - 1].end);
        }
        series_free(&series);
    }
}

Test(plot, readings_at_one_instant_stay_within_the_limit)
{
    struct series series = {.limit = 8};
    for (int i = 0; i < 1000; i++) {
        series_add(&series, flat(5, 5, i));
    }
    cr_assert_eq(series.count, 1);
    cr_assert_eq(series_peak(&series), 999);
    series_free(&series);
}

static void feed(struct meter *meter, uint64_t t_ns, uint64_t value, enum trigger trigger)
{
    meter_add(meter, (struct reading){t_ns, value}, &(struct sample){.trigger = trigger}, false);
}

Test(plot, a_steady_cpu_stays_flat_at_any_rate_and_with_any_marks)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint64_t state = seed;
        uint64_t step_ns = (seed % 2 ? 4 : 10) * NS_PER_MS;
        struct meter meter = {.series = {.limit = 1 << 16}, .window_ns = WINDOW_NS, .scale = 1e-9};
        meter_start(&meter, 0);
        uint64_t t_ns = 0;
        uint64_t longest_ns = 0;
        for (int i = 0; i < 2000; i++) {
            longest_ns = i % 100 ? longest_ns : (100 * NS_PER_US) << random_below(&state, 14);
            t_ns += random_below(&state, longest_ns);
            feed(&meter, t_ns, t_ns / step_ns * step_ns,
                 random_below(&state, 10) ? TRIGGER_TICK : TRIGGER_MARK);
        }
        meter_finish(&meter);
        for (size_t i = 0; i < meter.series.count; i++) {
            cr_assert_float_eq(meter.series.spans[i].mean, 1, (double)step_ns / WINDOW_NS);
        }
        cr_assert_float_eq(series_integral(&meter.series), seconds_of(t_ns - t_ns % step_ns), 1e-6);
        series_free(&meter.series);
    }
}

Test(plot, a_rate_does_not_cross_a_mark)
{
    struct meter meter = {.series = {.limit = 64}, .window_ns = WINDOW_NS, .scale = 1e-9};
    meter_start(&meter, 0);
    for (uint64_t ms = 10; ms <= 1000; ms += 10) {
        feed(&meter, ms * NS_PER_MS, u64_min(ms, 430) * NS_PER_MS,
             ms == 430 ? TRIGGER_MARK : TRIGGER_TICK);
    }
    meter_finish(&meter);
    cr_assert_gt(meter.series.count, 4);
    for (size_t i = 0; i < meter.series.count; i++) {
        const struct span *span = &meter.series.spans[i];
        cr_assert_float_eq(span->mean, span->start < 0.43 ? 1 : 0, 1e-9);
    }
    series_free(&meter.series);
}

Test(plot, a_counter_that_is_unknown_or_falls_leaves_a_gap)
{
    const uint64_t values[] = {10, VALUE_UNKNOWN, 500, 510, 3, 13};
    struct meter meter = {.series = {.limit = 64}, .window_ns = WINDOW_NS, .scale = 1};
    meter_start(&meter, 0);
    for (size_t i = 0; i < ARRAY_LENGTH(values); i++) {
        feed(&meter, (i + 1) * NS_PER_S, values[i], TRIGGER_TICK);
    }
    meter_finish(&meter);
    const double starts[] = {0, 3, 5};
    cr_assert_eq(meter.series.count, ARRAY_LENGTH(starts));
    for (size_t i = 0; i < ARRAY_LENGTH(starts); i++) {
        const struct span *span = &meter.series.spans[i];
        cr_assert(span->after_gap && span->start == starts[i] && span->mean == 10);
    }
    series_free(&meter.series);
}

Test(plot, a_grid_keeps_means_and_extremes_as_it_widens)
{
    struct grid grid;
    cr_assert(grid_init(&grid, 2, 0, 0.001));
    for (int second = 0; second < 1000; second++) {
        struct span span = flat(second, second + 1, second == 7 ? 1002 : 2);
        grid_add_span(&grid, 1, &span);
    }
    struct cell all = grid_read(&grid, 1, 0, 2000);
    cr_assert_float_eq(all.sum / all.seconds, 3, 1e-6);
    cr_assert(all.low == 2 && all.high == 1002);
    cr_assert_eq(grid_read(&grid, 1, 500, 600).high, 2);
    cr_assert_eq(grid_read(&grid, 0, 0, 1000).seconds, 0);
    cr_assert_eq(grid_read(&grid, 1, 5000, 6000).seconds, 0);
    grid_free(&grid);
}

Test(plot, axes_hold_their_values_with_a_few_distinct_ticks)
{
    uint64_t state = 1;
    for (int i = 0; i < 20000; i++) {
        double size = pow(10, (double)random_below(&state, 24000) / 1000 - 4);
        struct axis values = axis_for_values(i % (MEASURE_RATE + 1), i < 6 ? 0 : size, 3);
        cr_assert_geq(values.high * (1 + 1e-9), i < 6 ? 1 : size);
        cr_assert(values.tick_count >= 2 && values.tick_count <= 5, "%g", size);
        cr_assert_str_neq(axis_tick_label(&values, 0).text, axis_tick_label(&values, 1).text);

        double start = (double)random_below(&state, 100000);
        struct axis time = axis_for_time(start, start + fmin(size, 1e10), 10);
        cr_assert(time.tick_count >= 3 && time.tick_count <= 11);
        cr_assert_str_neq(axis_tick_label(&time, 0).text, axis_tick_label(&time, 1).text);
    }
}

Test(plot, labels_are_cut_between_characters)
{
    cr_assert_str_eq(label_fit("checkpoint", 10).text, "checkpoint");
    cr_assert_str_eq(label_fit("checkpoint", 8).text, "check...");
    cr_assert_str_eq(label_fit("求解求解求解", 8).text, "求解...");
    cr_assert_str_eq(label_fit("求解", 1).text, "");
    cr_assert_str_eq(label_of("a\033\xff").text, "a\\x1b\\xff");
    cr_assert_str_eq(label_in_ascii("é求z").text, "??z");
}
