#include "../../src/run/spacing.h"
#include "random.h"

#include "timem/base/number.h"

#include <criterion/criterion.h>

#define TICK_NS (200 * NS_PER_MS)
#define DAY_NS (86400 * NS_PER_S)
#define MIB (UINT64_C(1) << 20)
#define EPOCH_NS (1800000000 * NS_PER_S)

static struct layout layout;
static size_t busy_column;

struct history {
    struct spacing spacing;
    struct sample last;
    uint64_t samples;
    uint64_t missed;
    uint64_t highest;
};

static void start(void)
{
    layout.has[METRIC_T_NS] = layout.has[METRIC_RSS_BYTES] = true;
    busy_column = layout_add(
        &layout, &(struct column){.name = "busy", .unit = UNIT_PERCENT, .kind = KIND_GAUGE});
}

TestSuite(spacing, .init = start);

static void keep(void *context, struct sample *sample)
{
    struct history *history = context;
    history->last = *sample;
    history->samples++;
    history->missed += sample->missed;
    history->highest = u64_max(history->highest, sample->values[METRIC_RSS_BYTES]);
}

static struct sample reading_at(uint64_t t_ns, uint64_t rss)
{
    struct sample reading;
    sample_reset(&reading, &layout);
    reading.unix_ns = EPOCH_NS + t_ns;
    reading.period_ns = TICK_NS;
    reading.values[METRIC_T_NS] = t_ns;
    reading.values[METRIC_RSS_BYTES] = rss;
    return reading;
}

/* Gives how many samples the reading brought. */
static uint64_t feed(struct history *history, struct sample reading)
{
    uint64_t before = history->samples;
    history->spacing.layout = &layout;
    history->spacing.send = keep;
    history->spacing.context = history;
    history->spacing.period_ns = spacing_period_at(reading.values[METRIC_T_NS]);
    spacing_add(&history->spacing, &reading);
    return history->samples - before;
}

Test(spacing, the_first_ten_minutes_keep_every_tick_and_a_steady_day_few)
{
    static struct history history;
    for (uint64_t t_ns = 0; t_ns < DAY_NS; t_ns += TICK_NS) {
        uint64_t brought = feed(&history, reading_at(t_ns, 100 * MIB));
        uint64_t period_ns = u64_max(spacing_period_at(t_ns), TICK_NS);
        cr_assert_eq(brought, t_ns % period_ns == 0);
        cr_assert(!brought || history.last.period_ns == period_ns);
    }
    cr_assert_eq(history.samples, 3000 + 1200 + 360 + 8280);
}

Test(spacing, a_wild_day_stays_small_and_loses_no_peak_or_missed_tick)
{
    static struct history history;
    uint64_t seed = 1;
    uint64_t highest = 0;
    uint64_t held_peak = 0;
    uint64_t missed = 0;
    for (uint64_t t_ns = 0; t_ns < DAY_NS; t_ns += TICK_NS) {
        struct sample reading = reading_at(t_ns, random_next(&seed) % (t_ns / 10000 + MIB));
        uint64_t rss = reading.values[METRIC_RSS_BYTES];
        missed += reading.missed = random_next(&seed) % 100 == 0;
        highest = u64_max(highest, rss);
        held_peak = u64_max(held_peak, rss);
        uint64_t highest_before = history.highest;
        history.highest = 0;
        if (feed(&history, reading) > 0) {
            cr_assert_eq(history.highest, held_peak);
            cr_assert_eq(history.missed, missed);
            cr_assert(history.last.missed == 0 || history.last.period_ns == TICK_NS);
            held_peak = 0;
        }
        history.highest = u64_max(history.highest, highest_before);
        cr_assert_leq(highest, history.highest + history.highest / 64, "a KILL would hide a peak");
    }
    cr_assert_lt(history.samples, 17000);
}

Test(spacing, a_level_is_its_peak_and_a_percentage_its_mean)
{
    static struct history history;
    feed(&history, reading_at(DAY_NS, 110 * MIB));
    for (uint64_t tick = 1; tick <= 50; tick++) {
        struct sample reading = reading_at(DAY_NS + tick * TICK_NS, (tick == 7 ? 105 : 100) * MIB);
        reading.values[busy_column] = tick <= 10 ? VALUE_UNKNOWN : tick <= 20 ? 100 : 0;
        cr_assert_eq(feed(&history, reading), tick == 50);
    }
    cr_assert_eq(history.last.values[METRIC_RSS_BYTES], 105 * MIB);
    cr_assert_eq(history.last.values[busy_column], 25);
    cr_assert_eq(history.last.values[METRIC_T_NS], DAY_NS + 50 * TICK_NS);
}

Test(spacing, a_jump_a_gap_and_a_mark_are_samples_by_themselves)
{
    static struct history history;
    feed(&history, reading_at(DAY_NS, 600 * MIB));
    cr_assert_eq(feed(&history, reading_at(DAY_NS + TICK_NS, 600 * MIB)), 0);
    cr_assert_eq(feed(&history, reading_at(DAY_NS + 2 * TICK_NS, 100 * MIB)), 2);
    cr_assert_eq(history.last.values[METRIC_RSS_BYTES], 100 * MIB);

    cr_assert_eq(feed(&history, reading_at(DAY_NS + 3 * TICK_NS, 100 * MIB)), 0);
    struct sample reading = reading_at(DAY_NS + 64 * TICK_NS, 100 * MIB);
    reading.missed = 60;
    cr_assert_eq(feed(&history, reading), 2);

    reading = reading_at(DAY_NS + 65 * TICK_NS, 100 * MIB);
    reading.trigger = TRIGGER_MARK;
    cr_assert_eq(feed(&history, reading), 1);
    cr_assert_eq(history.last.trigger, TRIGGER_MARK);
}
