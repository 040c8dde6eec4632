#include "../../src/analyze/common/bins.h"
#include "../../src/analyze/common/rate.h"
#include "random.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

#include <criterion/criterion.h>
#include <math.h>

#define WINDOW_NS (95 * NS_PER_MS)

static struct span flat(double start, double end, double value)
{
    return (struct span){start, end, value, (float)value, (float)value, false, false};
}

Test(series, thinning_keeps_extremes_and_area_within_the_limit)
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

Test(series, readings_at_one_instant_stay_within_the_limit)
{
    struct series series = {.limit = 8};
    for (int i = 0; i < 1000; i++) {
        series_add(&series, flat(5, 5, i));
    }
    cr_assert_eq(series.count, 1);
    cr_assert_eq(series_peak(&series), 999);
    series_free(&series);
}

static void feed(struct rate *rate, uint64_t t_ns, uint64_t value, enum trigger trigger)
{
    rate_add(rate, t_ns, value, &(struct sample){.trigger = trigger}, false);
}

Test(series, a_steady_cpu_stays_flat_at_any_rate_and_with_any_marks)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint64_t state = seed;
        uint64_t step_ns = (seed % 2 ? 4 : 10) * NS_PER_MS;
        struct series series = {.limit = 1 << 16};
        struct rate rate = {.sink = series_sink(&series), .interval_ns = WINDOW_NS};
        rate_start(&rate, 0);
        uint64_t t_ns = 0;
        uint64_t longest_ns = 0;
        for (int i = 0; i < 2000; i++) {
            longest_ns = i % 100 ? longest_ns : (100 * NS_PER_US) << random_below(&state, 14);
            t_ns += random_below(&state, longest_ns);
            feed(&rate, t_ns, t_ns / step_ns * step_ns,
                 random_below(&state, 10) ? TRIGGER_TICK : TRIGGER_MARK);
        }
        rate_finish(&rate);
        for (size_t i = 0; i < series.count; i++) {
            cr_assert_float_eq(series.spans[i].mean / 1e9, 1, (double)step_ns / WINDOW_NS);
        }
        cr_assert_float_eq(series_integral(&series) / 1e9, seconds_of(t_ns - t_ns % step_ns), 1e-6);
        series_free(&series);
    }
}

Test(series, each_tick_of_ten_a_second_has_its_own_rate)
{
    uint64_t state = 1;
    struct series series = {.limit = 64};
    struct rate rate = {.sink = series_sink(&series), .interval_ns = WINDOW_NS, .stepped = true};
    rate_start(&rate, 0);
    for (uint64_t tick = 1; tick <= 40; tick++) {
        uint64_t t_ns = tick * 100 * NS_PER_MS + random_below(&state, 20 * NS_PER_MS);
        rate_add(&rate, t_ns, t_ns, &(struct sample){.period_ns = 100 * NS_PER_MS}, false);
    }
    rate_finish(&rate);
    cr_assert_eq(series.count, 40);
    series_free(&series);
}

Test(series, a_rate_does_not_cross_a_mark)
{
    struct series series = {.limit = 64};
    struct rate rate = {.sink = series_sink(&series), .interval_ns = WINDOW_NS};
    rate_start(&rate, 0);
    for (uint64_t ms = 10; ms <= 1000; ms += 10) {
        feed(&rate, ms * NS_PER_MS, u64_min(ms, 430) * NS_PER_MS,
             ms == 430 ? TRIGGER_MARK : TRIGGER_TICK);
    }
    rate_finish(&rate);
    cr_assert_gt(series.count, 4);
    for (size_t i = 0; i < series.count; i++) {
        const struct span *span = &series.spans[i];
        cr_assert_float_eq(span->mean / 1e9, span->start < 0.43 ? 1 : 0, 1e-9);
    }
    series_free(&series);
}

Test(series, a_counter_that_is_unknown_or_falls_leaves_a_gap)
{
    const uint64_t values[] = {10, VALUE_UNKNOWN, 500, 510, 3, 13};
    struct series series = {.limit = 64};
    struct rate rate = {.sink = series_sink(&series), .interval_ns = WINDOW_NS};
    rate_start(&rate, 0);
    for (size_t i = 0; i < ARRAY_LENGTH(values); i++) {
        feed(&rate, (i + 1) * NS_PER_S, values[i], TRIGGER_TICK);
    }
    rate_finish(&rate);
    const double starts[] = {0, 3, 5};
    cr_assert_eq(series.count, ARRAY_LENGTH(starts));
    for (size_t i = 0; i < ARRAY_LENGTH(starts); i++) {
        const struct span *span = &series.spans[i];
        cr_assert(span->after_gap && span->start == starts[i] && span->mean == 10);
    }
    series_free(&series);
}

Test(series, bins_keep_means_and_extremes_as_they_widen)
{
    struct bins bins;
    bins_init(&bins, 2, 0, 0.001);
    for (int second = 0; second < 1000; second++) {
        struct span span = flat(second, second + 1, second == 7 ? 1002 : 2);
        bins_add_span(&bins, 1, &span);
    }
    struct bin all = bins_read(&bins, 1, 0, 2000);
    cr_assert_float_eq(all.sum / all.seconds, 3, 1e-6);
    cr_assert(all.low == 2 && all.high == 1002);
    cr_assert_eq(bins_read(&bins, 1, 500, 600).high, 2);
    cr_assert_eq(bins_read(&bins, 0, 0, 1000).seconds, 0);
    cr_assert_eq(bins_read(&bins, 1, 5000, 6000).seconds, 0);
    bins_free(&bins);
}
