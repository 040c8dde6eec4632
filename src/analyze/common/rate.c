#include "rate.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

static void emit_pending(struct rate *rate)
{
    struct point from = rate->pending_from;
    struct point to = rate->open_from;
    if (rate->has_pending && to.t_ns > from.t_ns) {
        double value = (double)(to.value - from.value) / seconds_of(to.t_ns - from.t_ns);
        rate->sink.add(rate->sink.context, &(struct span){.start = seconds_of(from.t_ns),
                                                          .end = seconds_of(to.t_ns),
                                                          .mean = value,
                                                          .low = (float)value,
                                                          .high = (float)value,
                                                          .after_gap = !rate->joined});
        rate->joined = true;
    }
    rate->has_pending = false;
}

static void close_interval(struct rate *rate, struct point at)
{
    emit_pending(rate);
    rate->pending_from = rate->open_from;
    rate->open_from = at;
    rate->has_pending = true;
    rate->sealed = false;
}

/* Extends the pending interval up to `at`, where the next one then starts. A phase that is
 * shorter than an interval stays open, and so shares its interval with the next. */
static void end_phase(struct rate *rate, struct point at)
{
    if (rate->has_pending && !rate->sealed) {
        rate->open_from = at;
        rate->sealed = true;
    }
}

static void end_stretch(struct rate *rate)
{
    if (rate->has_pending) {
        rate->open_from = rate->last;
    }
    emit_pending(rate);
    rate->joined = false;
}

static uint64_t choose_interval(const struct rate *rate, uint64_t t_ns, const struct sample *sample)
{
    uint64_t period_ns = sample->period_ns == VALUE_UNKNOWN ? 0 : sample->period_ns;
    uint64_t interval_ns = rate->interval_ns;
    uint64_t nearly_ns = interval_ns / 4 * 3;
    if (period_ns >= interval_ns && t_ns - rate->last.t_ns >= nearly_ns) {
        /* Each tick gets a rate of its own, in spite of jitter. */
        interval_ns = nearly_ns;
    } else if (rate->stepped && t_ns > NS_PER_S) {
        /* After a run's first second, a smooth line matters more than detail. */
        interval_ns *= 2;
    }
    /* A mark can come right after a tick: half a period keeps that sliver from being a spike. */
    if (sample->trigger != TRIGGER_TICK) {
        interval_ns = u64_max(interval_ns, u64_min(period_ns / 2, 10 * interval_ns));
    }
    return interval_ns;
}

static void add_count(struct rate *rate, struct point point, const struct sample *sample,
                      bool after_pause)
{
    if (point.value == VALUE_UNKNOWN || point.value < rate->last.value) {
        end_stretch(rate);
        rate->open_from = point;
        return;
    }
    uint64_t interval_ns = choose_interval(rate, point.t_ns, sample);
    if (after_pause || point.t_ns - rate->last.t_ns >= interval_ns) {
        end_phase(rate, rate->last);
    }
    if (point.t_ns - rate->open_from.t_ns >= interval_ns) {
        close_interval(rate, point);
    }
    if (sample->trigger == TRIGGER_MARK) {
        end_phase(rate, point);
    }
}

void rate_start(struct rate *rate, uint64_t origin_ns)
{
    rate->last = rate->open_from = rate->pending_from = (struct point){origin_ns, 0};
}

void rate_add(struct rate *rate, uint64_t t_ns, uint64_t value, const struct sample *sample,
              bool after_pause)
{
    struct point point = {t_ns, value};
    add_count(rate, point, sample, after_pause);
    rate->last = point;
}

void rate_flush(struct rate *rate)
{
    emit_pending(rate);
}

void rate_finish(struct rate *rate)
{
    /* A whole run that is shorter than an interval still has its mean. */
    bool never_broken = rate->open_from.t_ns == rate->pending_from.t_ns;
    if (!rate->has_pending && never_broken && rate->last.value != VALUE_UNKNOWN) {
        close_interval(rate, rate->last);
    }
    end_stretch(rate);
}
