#include "timem/run/schedule.h"

#include "random.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/records.h"
#include "timem/recording/encoder.h"

#include <criterion/criterion.h>

/* Runs -f auto on a simulated clock, and returns the number of samples. */
static uint64_t simulate_auto(uint64_t duration_ns, struct schedule *schedule)
{
    uint64_t samples = 0;
    schedule_start(schedule, AUTO_FIRST_FREQ, true, 0);
    while (schedule->next_ns < duration_ns) {
        uint64_t period = schedule->period_ns;
        uint64_t now = schedule->next_ns;
        samples += schedule_take_due(schedule, now);
        if (schedule_slow_down(schedule)) {
            cr_assert(schedule->period_ns == 2 * period || schedule->period_ns == 10 * NS_PER_S);
            cr_assert_eq(schedule->next_ns, now + schedule->period_ns);
        }
    }
    return samples;
}

Test(schedule, auto_suits_short_commands)
{
    struct schedule schedule;
    cr_assert_eq(simulate_auto(300 * NS_PER_MS, &schedule), 30);
    cr_assert_eq(simulate_auto(12 * NS_PER_S, &schedule), 800);
}

Test(schedule, auto_keeps_a_week_to_tens_of_megabytes)
{
    struct schedule schedule;
    uint64_t week_ns = 7 * 86400 * NS_PER_S;
    uint64_t samples = simulate_auto(week_ns, &schedule);
    cr_assert_eq(schedule.period_ns, 10 * NS_PER_S);
    cr_assert(samples > 60480 && samples < 65000);

    /* Every default metric, each with as many digits as a week has nanoseconds. */
    struct layout layout = {0};
    struct sample sample = {.seq = samples, .unix_ns = UINT64_C(1) << 61, .period_ns = week_ns};
    for (size_t id = 0; id < METRIC_COUNT; id++) {
        layout.has[id] = id <= METRIC_RUNQUEUE_WAIT_NS || id >= METRIC_CGROUP_MEMORY_BYTES;
        sample.values[id] = week_ns;
    }
    cJSON *header = header_create(&layout);
    struct units units = units_default();
    struct encoder *encoder = encoder_create(FORMAT_JSONL, header, &units);
    struct text line = {0};
    encoder_sample(encoder, &sample, false, &line);
    cr_assert_lt(samples * line.length, 60000000);
    text_free(&line);
    encoder_destroy(encoder);
    cJSON_Delete(header);
}

Test(schedule, every_tick_is_counted_once_however_late_we_look)
{
    uint64_t seed = 4;
    struct schedule schedule;
    schedule_start(&schedule, 1000, false, 500);
    uint64_t ticks = 0;
    for (uint64_t now = 500; now < 60 * NS_PER_S; now += random_below(&seed, 7 * NS_PER_MS)) {
        ticks += schedule_take_due(&schedule, now);
        cr_assert_eq(ticks, (now - 500) / NS_PER_MS + 1);
    }
}

Test(schedule, a_pause_holds_no_ticks)
{
    struct schedule schedule;
    schedule_start(&schedule, 10, false, 0);
    cr_assert_eq(schedule_take_due(&schedule, 0), 1);
    schedule_set_paused(&schedule, true, 1);
    cr_assert_eq(schedule_take_due(&schedule, 50 * NS_PER_S), 0);
    schedule_set_paused(&schedule, false, 100 * NS_PER_S);
    cr_assert_eq(schedule_take_due(&schedule, 101 * NS_PER_S), 10);
}

/* A rank on a simulated node, which wakes a little late for each tick, as the sampler does. */
struct rank {
    struct schedule schedule;
    uint64_t seed;
    uint64_t now_ns;
    uint64_t offset_ns;
};

#define SOME_DAY_NS (UINT64_C(1800000000) * NS_PER_S)
#define NOISE_NS UINT64_C(5000)

static void align(struct rank *rank)
{
    schedule_align(&rank->schedule, rank->now_ns,
                   rank->offset_ns - random_below(&rank->seed, NOISE_NS));
}

/* Gives the wall clock's time at which the tick was due. */
static uint64_t tick(struct rank *rank)
{
    struct schedule *schedule = &rank->schedule;
    uint64_t due_ns = schedule->next_ns;
    cr_assert_gt(due_ns, rank->now_ns);
    rank->now_ns = due_ns + random_below(&rank->seed, schedule->period_ns / 8);
    cr_assert_eq(schedule_take_due(schedule, rank->now_ns), 1);
    schedule_slow_down(schedule);
    align(rank);
    return due_ns + rank->offset_ns;
}

/* Each has a node of its own, which has been up for up to 100 days, and starts within a second. */
static struct rank start_rank(uint64_t seed, double freq, bool automatic)
{
    struct rank rank = {.seed = seed};
    rank.now_ns = random_below(&rank.seed, 100 * 86400) * NS_PER_S + seed;
    rank.offset_ns = SOME_DAY_NS + random_below(&rank.seed, NS_PER_S) - rank.now_ns;
    schedule_start(&rank.schedule, freq, automatic, rank.now_ns + 1);
    uint64_t start_ns = rank.now_ns + rank.offset_ns;
    cr_assert_eq(tick(&rank), start_ns + 1, "the first sample does not wait");
    return rank;
}

static uint64_t tick_on_time(struct rank *rank)
{
    uint64_t period = rank->schedule.period_ns;
    uint64_t unix_ns = tick(rank) + 2 * NOISE_NS;
    cr_assert_leq(unix_ns % period, 5 * NOISE_NS);
    return unix_ns - unix_ns % period;
}

Test(schedule, ranks_tick_together_at_any_rate)
{
    static const double rates[] = {5, 3, 0.7, 99, 1000, 7001, 0.001};
    for (size_t i = 0; i < ARRAY_LENGTH(rates); i++) {
        for (uint64_t seed = 1; seed <= 20; seed++) {
            struct rank rank = start_rank(seed, rates[i], false);
            uint64_t period = rank.schedule.period_ns;
            uint64_t last_ns = tick_on_time(&rank);
            for (int k = 0; k < 100; k++, last_ns += period) {
                cr_assert_eq(tick_on_time(&rank), last_ns + period);
            }
        }
    }
}

Test(schedule, ranks_tick_together_for_days_as_auto_slows_down)
{
    for (uint64_t seed = 1; seed <= 5; seed++) {
        struct rank rank = start_rank(seed, AUTO_FIRST_FREQ, true);
        uint64_t samples = 1;
        for (uint64_t last_ns = tick_on_time(&rank);
             last_ns < SOME_DAY_NS + 3 * 86400 * NS_PER_S;) {
            uint64_t period = rank.schedule.period_ns;
            uint64_t unix_ns = tick_on_time(&rank);
            /* Only the last rate is no half of the one before. */
            cr_assert_leq(unix_ns - last_ns, period == 10 * NS_PER_S ? period * 3 / 2 : period);
            last_ns = unix_ns;
            samples++;
        }
        cr_assert(samples > 29400 && samples < 29600);
    }
}

Test(schedule, ranks_tick_together_after_a_new_rate_or_a_pause)
{
    struct rank rank = start_rank(7, 5, false);
    for (int round = 0; round < 1000; round++) {
        if (round % 2) {
            schedule_set_rate(&rank.schedule, 0.1 + (double)random_below(&rank.seed, 99),
                              rank.now_ns);
        } else {
            schedule_set_paused(&rank.schedule, true, rank.now_ns);
            cr_assert_not(schedule_align(&rank.schedule, rank.now_ns, 12345678));
            rank.now_ns += random_below(&rank.seed, 3 * NS_PER_S);
            schedule_set_paused(&rank.schedule, false, rank.now_ns);
        }
        align(&rank);
        uint64_t period = rank.schedule.period_ns;
        uint64_t wait_ns = rank.schedule.next_ns - rank.now_ns;
        cr_assert(wait_ns + 4 * NOISE_NS >= period / 2 && wait_ns <= period * 3 / 2);
        tick_on_time(&rank);
    }
}

Test(schedule, a_step_of_the_wall_clock_makes_no_burst_and_no_gap)
{
    struct rank rank = start_rank(9, 3, false);
    uint64_t period = rank.schedule.period_ns;
    for (int round = 0; round < 1000; round++) {
        /* From a nanosecond to an hour and more, either way. */
        uint64_t step_ns = random_below(&rank.seed, 1024) << random_below(&rank.seed, 33);
        rank.offset_ns += round % 2 ? step_ns : 0 - step_ns;
        uint64_t before_ns = rank.schedule.next_ns;
        tick(&rank);
        uint64_t spacing_ns = rank.schedule.next_ns - before_ns;
        cr_assert(spacing_ns + 4 * NOISE_NS >= period / 2 && spacing_ns <= period * 3 / 2);
        tick_on_time(&rank);
    }
}

Test(schedule, a_rank_that_was_held_up_counts_each_tick_once)
{
    struct rank rank = start_rank(3, 1000, false);
    uint64_t first_ns = rank.schedule.next_ns;
    uint64_t ticks = 0;
    for (rank.now_ns = first_ns; ticks < 10000;
         rank.now_ns += random_below(&rank.seed, 7 * NS_PER_MS)) {
        ticks += schedule_take_due(&rank.schedule, rank.now_ns);
        align(&rank);
        cr_assert_eq(ticks, (rank.now_ns - first_ns) / NS_PER_MS + 1);
    }
}
