#include "rate.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

static void release_held(struct rate *rate)
{
    struct point from = rate->held_from;
    struct point to = rate->open_from;
    if (rate->holding && to.t_ns > from.t_ns) {
        double value = (double)(to.value - from.value) / seconds_of(to.t_ns - from.t_ns);
        rate->sink.add(rate->sink.context, (struct span){.start = seconds_of(from.t_ns),
                                                         .end = seconds_of(to.t_ns),
                                                         .mean = value,
                                                         .low = (float)value,
                                                         .high = (float)value,
                                                         .after_gap = !rate->joined});
        rate->joined = true;
    }
    rate->holding = false;
}

static void close_window(struct rate *rate, struct point at)
{
    release_held(rate);
    rate->held_from = rate->open_from;
    rate->open_from = at;
    rate->holding = true;
    rate->sealed = false;
}

/* Gives what follows the held window to it, so that the next starts at `at`. A phase that is
 * shorter than a window stays open, and so shares its window with the next. */
static void end_phase(struct rate *rate, struct point at)
{
    if (rate->holding && !rate->sealed) {
        rate->open_from = at;
        rate->sealed = true;
    }
}

static void break_off(struct rate *rate)
{
    if (rate->holding) {
        rate->open_from = rate->last;
    }
    release_held(rate);
    rate->joined = false;
}

static uint64_t choose_window(const struct rate *rate, uint64_t t_ns, const struct sample *sample)
{
    uint64_t period_ns = sample->period_ns == VALUE_UNKNOWN ? 0 : sample->period_ns;
    uint64_t window_ns = rate->window_ns;
    uint64_t nearly_ns = window_ns / 4 * 3;
    if (period_ns >= window_ns && t_ns - rate->last.t_ns >= nearly_ns) {
        /* Each tick gets a rate of its own, in spite of jitter. */
        window_ns = nearly_ns;
    } else if (rate->stepped && t_ns > NS_PER_S) {
        /* A short command needs the detail more than it needs the smoothness. */
        window_ns *= 2;
    }
    /* A mark can come right after a tick: half a period keeps that sliver from being a spike. */
    if (sample->trigger != TRIGGER_TICK) {
        window_ns = u64_max(window_ns, u64_min(period_ns / 2, 10 * window_ns));
    }
    return window_ns;
}

static void add_count(struct rate *rate, struct point point, const struct sample *sample,
                      bool after_pause)
{
    if (point.value == VALUE_UNKNOWN || point.value < rate->last.value) {
        break_off(rate);
        rate->open_from = point;
        return;
    }
    uint64_t window_ns = choose_window(rate, point.t_ns, sample);
    if (after_pause || point.t_ns - rate->last.t_ns >= window_ns) {
        end_phase(rate, rate->last);
    }
    if (point.t_ns - rate->open_from.t_ns >= window_ns) {
        close_window(rate, point);
    }
    if (sample->trigger == TRIGGER_MARK) {
        end_phase(rate, point);
    }
}

void rate_start(struct rate *rate, uint64_t origin_ns)
{
    rate->last = rate->open_from = rate->held_from = (struct point){origin_ns, 0};
}

void rate_add(struct rate *rate, struct point point, const struct sample *sample, bool after_pause)
{
    add_count(rate, point, sample, after_pause);
    rate->last = point;
}

void rate_flush(struct rate *rate)
{
    release_held(rate);
}

void rate_finish(struct rate *rate)
{
    /* A whole run that is shorter than a window still has its mean. */
    bool never_broken = rate->open_from.t_ns == rate->held_from.t_ns;
    if (!rate->holding && never_broken && rate->last.value != VALUE_UNKNOWN) {
        close_window(rate, rate->last);
    }
    break_off(rate);
}
