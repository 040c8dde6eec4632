#include "timem/run/schedule.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/config.h"

#define AUTO_TICKS_PER_RATE 400
#define AUTO_LONGEST_PERIOD_NS (10 * NS_PER_S)

/* Two measurements of the wall clock's offset differ by less than this, unless the clock was
 * set. */
#define OFFSET_NOISE_NS (10 * NS_PER_US)

const char *schedule_parse_rate(const char *text, double max_freq, double *freq)
{
    double rate;
    if (!number_parse_real(text, &rate)) {
        return "is not a number (write it like 20 or 2.5)";
    }
    if (rate < FREQUENCY_MIN) {
        return rate > 0 ? "is below the lowest rate, 0.000001 Hz" : "is not above zero";
    }
    if (rate > FREQUENCY_MAX) {
        return "is above the highest rate, 10000 Hz";
    }
    if (rate > max_freq) {
        return "is above this run's --max-freq";
    }
    *freq = rate;
    return NULL;
}

static uint64_t period_of(double freq)
{
    return (uint64_t)(2 * (double)NS_PER_S / freq + 1) / 2;
}

void schedule_start(struct schedule *schedule, double freq, bool automatic, uint64_t first_ns)
{
    *schedule = (struct schedule){
        .period_ns = period_of(freq), .next_ns = first_ns, .automatic = automatic};
}

uint64_t schedule_take_due(struct schedule *schedule, uint64_t now_ns)
{
    if (!schedule_period(schedule) || now_ns < schedule->next_ns) {
        return 0;
    }
    uint64_t due = (now_ns - schedule->next_ns) / schedule->period_ns + 1;
    schedule->next_ns += due * schedule->period_ns;
    schedule->ticks_at_rate += due;
    return due;
}

bool schedule_slow_down(struct schedule *schedule)
{
    if (!schedule->automatic || schedule->ticks_at_rate < AUTO_TICKS_PER_RATE ||
        schedule->period_ns >= AUTO_LONGEST_PERIOD_NS) {
        return false;
    }
    uint64_t period = u64_min(2 * schedule->period_ns, AUTO_LONGEST_PERIOD_NS);
    schedule->next_ns += period - schedule->period_ns;
    schedule->period_ns = period;
    schedule->ticks_at_rate = 0;
    return true;
}

void schedule_set_rate(struct schedule *schedule, double freq, uint64_t now_ns)
{
    schedule->period_ns = period_of(freq);
    schedule->next_ns = now_ns + schedule->period_ns;
    schedule->automatic = false;
}

void schedule_set_paused(struct schedule *schedule, bool paused, uint64_t now_ns)
{
    schedule->paused = paused;
    schedule->next_ns = now_ns + schedule->period_ns;
}

bool schedule_align(struct schedule *schedule, uint64_t now_ns, uint64_t wall_offset_ns)
{
    uint64_t period = schedule_period(schedule);
    uint64_t late_ns = period ? (schedule->next_ns + wall_offset_ns) % period : 0;
    if (u64_min(late_ns, period - late_ns) <= OFFSET_NOISE_NS) {
        return false;
    }
    /* After the rate is halved, a tick can lie midway between two multiples of the period. All
     * ranks then take the earlier. */
    bool goes_back = late_ns <= period / 2 + 2 * OFFSET_NOISE_NS &&
                     late_ns < u64_excess(schedule->next_ns, now_ns);
    schedule->next_ns += (goes_back ? 0 : period) - late_ns;
    return true;
}

uint64_t schedule_period(const struct schedule *schedule)
{
    return schedule->paused ? 0 : schedule->period_ns;
}
