#include "cpu_limit.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/supervise/supervise.h"

#include <inttypes.h>

/* A quarter of the limit is kept back, and at least this. */
#define RESERVE_MIN_NS (500 * NS_PER_MS)

#define REASON "timem stopped sampling early, to stay within the CPU time limit"

void cpu_limit_start(struct cpu_limit *limit)
{
    struct rlimit cpu;
    if (getrlimit(RLIMIT_CPU, &cpu) != 0 || cpu.rlim_max > INT32_MAX) {
        return;
    }
    limit->seconds = cpu.rlim_max;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL,
                             .sigev_signo = SIGNAL_INTERNAL,
                             .sigev_value.sival_ptr = limit};
    /* The kernel enforces the limit on the sampled CPU clock. That can run far ahead of the exact
     * one, when our ticks fall in step with the scheduler's. */
    limit->has_timer = timer_create(clock_of_process(0, SAMPLED_TOTAL), &event, &limit->timer) == 0;
    if (limit->has_timer) {
        uint64_t all_ns = limit->seconds * NS_PER_S;
        uint64_t usable_ns = u64_excess(all_ns, u64_max(all_ns / 4, RESERVE_MIN_NS));
        timer_settime(limit->timer, TIMER_ABSTIME,
                      &(struct itimerspec){.it_value = clock_timespec(usable_ns)}, NULL);
    }
}

void cpu_limit_close(struct cpu_limit *limit)
{
    if (limit->has_timer) {
        timer_delete(limit->timer);
    }
    limit->has_timer = false;
}

bool cpu_limit_serve(struct cpu_limit *limit, const siginfo_t *info, struct sampler *sampler)
{
    if (info->si_value.sival_ptr != limit) {
        return false;
    }
    limit->gave_up = true;
    limit->gave_up_t_ns = clock_boot_ns() - sampler->context->start_ns;
    if (sampler->has_timer) {
        sampler_set_paused(sampler, true);
    }
    sources_give_up(sampler->sources);
    return true;
}

void cpu_limit_summarize(const struct cpu_limit *limit, const struct source_context *context,
                         cJSON *summary)
{
    if (!limit->gave_up) {
        return;
    }
    const struct {
        const char *name;
        bool is_on;
    } parts[] = {{"syscalls", context->config->trace_syscalls != NULL},
                 {"profile", context->config->profile_freq > 0},
                 {"waits", context->config->waits},
                 {"programs", context->config->programs}};
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        if (parts[i].is_on) {
            summary_set_lower_bound(summary, parts[i].name, REASON);
        }
    }
    /* A gauge's total is the highest that a sample saw. */
    for (size_t id = 0; id < layout_count(context->layout); id++) {
        const struct column *column = layout_column(context->layout, id);
        if (context->layout->has[id] && column->kind == KIND_GAUGE) {
            summary_set_lower_bound(summary, column->name, REASON);
        }
    }
}

void cpu_limit_warn(const struct cpu_limit *limit)
{
    if (limit->gave_up) {
        log_warning("stopped sampling after %s: the limit of %" PRIu64 " s of CPU time "
                    "(ulimit -Ht) applies to timem too; raise it, or measure less",
                    human_duration((double)limit->gave_up_t_ns).text, limit->seconds);
    }
}
