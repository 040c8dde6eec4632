#include "meter.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

static void emit(struct meter *meter, uint64_t start_ns, uint64_t end_ns, double value)
{
    value *= meter->scale;
    series_add(&meter->series, (struct span){.start = seconds_of(start_ns),
                                             .end = seconds_of(end_ns),
                                             .mean = value,
                                             .low = (float)value,
                                             .high = (float)value,
                                             .instant = meter->window_ns == 0,
                                             .after_gap = !meter->joined});
    meter->joined = true;
}

static void add_level(struct meter *meter, struct reading reading, bool unwatched)
{
    if (unwatched || reading.value == VALUE_UNKNOWN) {
        meter->joined = false;
    }
    if (reading.value != VALUE_UNKNOWN) {
        emit(meter, meter->joined ? meter->last.t_ns : reading.t_ns, reading.t_ns,
             (double)reading.value);
    }
}

static void release_held(struct meter *meter)
{
    struct reading from = meter->held_from;
    struct reading to = meter->open_from;
    if (meter->holding && to.t_ns > from.t_ns) {
        emit(meter, from.t_ns, to.t_ns,
             (double)(to.value - from.value) / seconds_of(to.t_ns - from.t_ns));
    }
    meter->holding = false;
}

static void close_window(struct meter *meter, struct reading at)
{
    release_held(meter);
    meter->held_from = meter->open_from;
    meter->open_from = at;
    meter->holding = true;
    meter->sealed = false;
}

/* Gives what follows the held window to it, so that the next starts at `at`. A phase that is
 * shorter than a window stays open, and so shares its window with the next. */
static void end_phase(struct meter *meter, struct reading at)
{
    if (meter->holding && !meter->sealed) {
        meter->open_from = at;
        meter->sealed = true;
    }
}

static void end_stretch(struct meter *meter)
{
    if (meter->holding) {
        meter->open_from = meter->last;
    }
    release_held(meter);
    meter->joined = false;
}

static void add_count(struct meter *meter, struct reading reading, const struct sample *sample,
                      bool unwatched)
{
    if (reading.value == VALUE_UNKNOWN || reading.value < meter->last.value) {
        end_stretch(meter);
        meter->open_from = reading;
        return;
    }
    /* A short command needs the detail more than it needs the smoothness. */
    uint64_t window_ns = meter->window_ns * (meter->stepped && reading.t_ns > NS_PER_S ? 2 : 1);
    /* A mark can come right after a tick: half a period keeps that sliver from being a spike. */
    if (sample->trigger != TRIGGER_TICK && sample->period_ns != VALUE_UNKNOWN) {
        window_ns = u64_max(window_ns, u64_min(sample->period_ns / 2, 10 * window_ns));
    }
    if (unwatched || reading.t_ns - meter->last.t_ns >= window_ns) {
        end_phase(meter, meter->last);
    }
    if (reading.t_ns - meter->open_from.t_ns >= window_ns) {
        close_window(meter, reading);
    }
    if (sample->trigger == TRIGGER_MARK) {
        end_phase(meter, reading);
    }
}

void meter_start(struct meter *meter, uint64_t origin_ns)
{
    meter->last = meter->open_from = meter->held_from = (struct reading){origin_ns, 0};
}

void meter_add(struct meter *meter, struct reading reading, const struct sample *sample,
               bool unwatched)
{
    if (meter->window_ns == 0) {
        add_level(meter, reading, unwatched);
    } else {
        add_count(meter, reading, sample, unwatched);
    }
    meter->last = reading;
}

void meter_finish(struct meter *meter)
{
    /* A whole run that is shorter than a window still has its mean. */
    bool never_broken = meter->open_from.t_ns == meter->held_from.t_ns;
    if (meter->window_ns > 0 && !meter->holding && never_broken &&
        meter->last.value != VALUE_UNKNOWN) {
        close_window(meter, meter->last);
    }
    end_stretch(meter);
}
