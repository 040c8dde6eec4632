#include "sampler.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/sources/proctree.h"
#include "timem/supervise/supervise.h"

#include <errno.h>

/* Sampling may use half a core, and may run this far ahead of that share. */
#define BURST_NS (20 * NS_PER_MS)

static void send_sample(void *state, struct sample *sample)
{
    struct sampler *sampler = state;
    const struct source_context *context = sampler->context;
    sample->seq = sampler->taken++;
    if (config_has_history(context->config)) {
        channel_send_sample(context->events, sample, context->layout);
    }
}

int sampler_open(struct sampler *sampler, struct source_context *context,
                 const struct sources *sources)
{
    sampler->context = context;
    sampler->sources = sources;
    sampler->spacing.layout = context->layout;
    sampler->spacing.send = send_sample;
    sampler->spacing.context = sampler;
    sampler->may_space_out = config_spaces_out(context->config);
    sample_clear(&sampler->last);
    sample_clear(&sampler->totals);
    if (!context->config->use_sample) {
        return 0;
    }
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGNAL_INTERNAL};
    sampler->has_timer = timer_create(CLOCK_BOOTTIME, &event, &sampler->timer) == 0;
    return sampler->has_timer ? 0 : -errno;
}

void sampler_close(struct sampler *sampler)
{
    if (sampler->has_timer) {
        timer_delete(sampler->timer);
    }
    sampler->has_timer = false;
}

static void set_timer(struct sampler *sampler)
{
    uint64_t period = schedule_period(&sampler->schedule);
    struct itimerspec setting = {.it_interval = clock_timespec(period),
                                 .it_value =
                                     clock_timespec(period ? sampler->schedule.next_ns : 0)};
    timer_settime(sampler->timer, TIMER_ABSTIME, &setting, NULL);
}

/* Gives whether the timer must be set again. */
static bool align(struct sampler *sampler, uint64_t now_ns)
{
    return sampler->context->is_aligned &&
           schedule_align(&sampler->schedule, now_ns, clock_wall_offset_ns());
}

static void send_event_at(struct sampler *sampler, uint64_t now_ns, const struct event_type *type,
                          const struct event_value *values)
{
    struct event event = {type, now_ns - sampler->context->start_ns, values};
    channel_send_event(sampler->context->events, &event);
}

void sampler_send_event(struct sampler *sampler, const struct event_type *type,
                        const struct event_value *values)
{
    send_event_at(sampler, clock_boot_ns(), type, values);
}

static void send_rate(struct sampler *sampler, uint64_t period_ns, const char *cause,
                      uint64_t now_ns)
{
    struct event_value values[] = {{.u64 = period_ns}, {.text = cause}};
    send_event_at(sampler, now_ns, &rate_event, values);
}

static void announce_rate(struct sampler *sampler, const char *cause, uint64_t now_ns)
{
    align(sampler, now_ns);
    set_timer(sampler);
    /* If spacing goes on, the next tick announces it again. */
    sampler->spacing.period_ns = 0;
    send_rate(sampler, schedule_period(&sampler->schedule), cause, clock_boot_ns());
}

static void hold(uint64_t *value, uint64_t *highest)
{
    if (*value != VALUE_UNKNOWN) {
        *value = *highest = u64_max(*value, *highest);
    }
}

static void measure(struct sampler *sampler, enum trigger trigger, uint64_t now_ns,
                    uint64_t unix_ns)
{
    const struct layout *layout = sampler->context->layout;
    struct sample *sample = &sampler->last;
    sample_reset(sample, layout);
    sample->seq = sampler->readings++;
    sample->unix_ns = unix_ns;
    sample->trigger = trigger;
    sample->period_ns = schedule_period(&sampler->schedule);
    sample->missed = sampler->missed_since_last;
    sampler->missed += sample->missed;
    sampler->missed_since_last = 0;
    sample->values[METRIC_T_NS] = now_ns - sampler->context->start_ns;
    proctree_sample(sampler->context->tree, sample);
    sources_sample(sampler->sources, sample);

    for (size_t id = 0; id < layout_count(layout); id++) {
        if (layout_column(layout, id)->kind != KIND_GAUGE) {
            hold(&sample->values[id], &sampler->highest.values[id]);
        }
    }
    sample_fold(&sampler->totals, sample, layout);
}

static void take_sample(struct sampler *sampler, enum trigger trigger, uint64_t now_ns)
{
    struct spacing *spacing = &sampler->spacing;
    uint64_t unix_ns = clock_unix_ns();
    bool is_tick = trigger == TRIGGER_TICK;
    uint64_t period_ns =
        sampler->may_space_out ? spacing_period_at(now_ns - sampler->context->start_ns) : 0;
    if (is_tick && period_ns != spacing->period_ns) {
        spacing->period_ns = period_ns;
        send_rate(sampler, period_ns, "auto", now_ns);
    }
    sampler->context->defers_events = is_tick && !spacing_is_due(spacing, unix_ns);
    measure(sampler, trigger, now_ns, unix_ns);
    sampler->context->defers_events = false;
    spacing_add(spacing, &sampler->last);
}

/* After a costly sample, ticks are skipped for as long as it took. CPU time is the measure, since
 * with wall time a busy machine would lose ticks twice over. That clock is read only when it can
 * matter. */
static void earn_rest(struct sampler *sampler, uint64_t began_ns)
{
    uint64_t passed_ns = clock_boot_ns() - began_ns;
    if (2 * passed_ns <= sampler->schedule.period_ns) {
        return;
    }
    uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t cost_ns = u64_min(passed_ns, cpu_ns - sampler->cpu_ns);
    sampler->cpu_ns = cpu_ns;
    sampler->rest_until_ns = u64_max(sampler->rest_until_ns, began_ns) + 2 * cost_ns;
}

void sampler_tick(struct sampler *sampler)
{
    uint64_t now_ns = clock_boot_ns();
    uint64_t due = schedule_take_due(&sampler->schedule, now_ns);
    if (due == 0) {
        return;
    }
    if (now_ns + BURST_NS < sampler->rest_until_ns) {
        sampler->missed_since_last += due;
        sampler->throttled += due;
    } else {
        sampler->missed_since_last += due - 1;
        take_sample(sampler, TRIGGER_TICK, now_ns);
        earn_rest(sampler, now_ns);
    }
    if (schedule_slow_down(&sampler->schedule)) {
        announce_rate(sampler, "auto", now_ns);
    } else if (align(sampler, now_ns)) {
        set_timer(sampler);
    }
}

void sampler_start(struct sampler *sampler)
{
    const struct config *config = sampler->context->config;
    if (!sampler->has_timer) {
        return;
    }
    uint64_t delay_ns = (uint64_t)(config->sample_delay * (double)NS_PER_S);
    schedule_start(&sampler->schedule, config->sample_freq, config->auto_frequency,
                   u64_max(sampler->context->start_ns + delay_ns, clock_boot_ns()));
    sampler_tick(sampler);
    set_timer(sampler);
}

void sampler_mark(struct sampler *sampler, const char *text)
{
    spacing_flush(&sampler->spacing);
    uint64_t now_ns = clock_boot_ns();
    send_event_at(sampler, now_ns, &mark_event, &(struct event_value){.text = text});
    if (sampler->context->config->use_sample) {
        take_sample(sampler, TRIGGER_MARK, now_ns);
    }
}

void sampler_set_rate(struct sampler *sampler, double freq)
{
    sampler_tick(sampler);
    spacing_flush(&sampler->spacing);
    sampler->may_space_out = false;
    uint64_t now_ns = clock_boot_ns();
    schedule_set_rate(&sampler->schedule, freq, now_ns);
    if (!sampler->schedule.paused) {
        announce_rate(sampler, "rate", now_ns);
    }
}

void sampler_set_paused(struct sampler *sampler, bool paused)
{
    if (paused != sampler->schedule.paused) {
        sampler_tick(sampler);
        spacing_flush(&sampler->spacing);
        uint64_t now_ns = clock_boot_ns();
        schedule_set_paused(&sampler->schedule, paused, now_ns);
        announce_rate(sampler, paused ? "pause" : "resume", now_ns);
    }
}

void sampler_finish(struct sampler *sampler)
{
    uint64_t now_ns = clock_boot_ns();
    uint64_t unix_ns = clock_unix_ns();
    sampler_close(sampler);
    /* A tick that has only just come due is not counted as missed: the exit sample stands for
     * it. */
    sampler->missed_since_last += u64_excess(schedule_take_due(&sampler->schedule, now_ns), 1);
    spacing_flush(&sampler->spacing);
    sources_stop(sampler->sources);
    measure(sampler, TRIGGER_EXIT, now_ns, unix_ns);
    sampler->last.seq = sampler->taken++;
}
