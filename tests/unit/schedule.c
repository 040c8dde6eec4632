#include "timem/run/schedule.h"

#include "random.h"

#include "timem/base/clock.h"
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
