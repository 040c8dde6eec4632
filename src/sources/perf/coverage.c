/* Linux silently ends a process's perf events when it runs a set-user-ID or unreadable program, and
 * its descendants then get none. To detect that, one more event, a clock, is inherited just as the
 * others are, and is compared with the job's CPU time at the end. Some time always goes uncounted,
 * so a small loss is not noticed. */
#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/event_sets.h"
#include "timem/model/quality.h"
#include "timem/sources/perf_job.h"
#include "timem/sources/source.h"

#include <stdio.h>
#include <stdlib.h>

/* Allowances for CPU time that the clock misses anyway. Each is about twice what a virtual machine
 * showed. */
#define UNCLOCKED_AT_START_NS (5 * NS_PER_MS)
#define UNCLOCKED_PER_FAULT_NS (5 * NS_PER_US)
#define UNCLOCKED_PER_SWITCH_NS (10 * NS_PER_US)

struct coverage {
    const struct layout *layout;
    struct perf_job clock;
};

static int open_source(struct source_context *context, void **state)
{
    const struct config *config = context->config;
    if (!config->programs && config->profile_freq <= 0 &&
        layout_event_count(context->layout) == 0 && !config->event_sets) {
        return 0;
    }
    struct coverage *coverage = malloc(sizeof *coverage);
    if (!coverage || perf_job_open_clock(&coverage->clock, context->pid, -1) != 0) {
        free(coverage); /* the other events have met the same fate, and say why */
        return 0;
    }
    coverage->layout = context->layout;
    *state = coverage;
    return 0;
}

/* The most CPU time that an event which never stopped can lack. It misses the kernel's work in
 * switching to a thread and in taking a process down, which costs less than building it up did. */
static uint64_t usually_unclocked_ns(const uint64_t *totals, uint64_t cpu_ns)
{
    uint64_t switches = totals[METRIC_VOLUNTARY_SWITCHES] + totals[METRIC_INVOLUNTARY_SWITCHES];
    uint64_t in_kernel = totals[METRIC_SYSTEM_NS] / 2 + switches * UNCLOCKED_PER_SWITCH_NS +
                         totals[METRIC_MINOR_FAULTS] * UNCLOCKED_PER_FAULT_NS;
    return UNCLOCKED_AT_START_NS + cpu_ns / 100 + u64_min(in_kernel, cpu_ns / 5 * 3);
}

static void mark_counters(const struct layout *layout, const struct sample *totals,
                          const char *reason, cJSON *summary)
{
    cJSON *estimates = json_get(json_get(summary, "quality"), "estimates");
    for (size_t id = METRIC_COUNT; id < layout_count(layout); id++) {
        const struct column *column = layout_column(layout, id);
        const char *name = column->name;
        if (!column->is_event && !column_is_of_set(column)) {
            continue;
        }
        if (json_get(estimates, name)) {
            json_set(estimates, name, json_text(reason)); /* the greater of its two faults */
        } else if (totals->values[id] != VALUE_UNKNOWN) {
            summary_set_lower_bound(summary, name, reason);
        }
    }
}

static void summarize(void *state, cJSON *summary)
{
    const struct coverage *coverage = state;
    struct sample totals;
    summary_get_totals(summary, coverage->layout, &totals);
    if (perf_job_may_lack_threads()) {
        const char *reason = "threads that started while timem attached may not be counted";
        mark_counters(coverage->layout, &totals, reason, summary);
        if (json_get(summary, "profile")) {
            summary_set_lower_bound(summary, "profile.sampled_ns", reason);
        }
    }
    uint64_t cpu_ns = sample_cpu_ns(&totals);
    uint64_t clocked_ns;
    if (cpu_ns == VALUE_UNKNOWN || !perf_job_read(&coverage->clock, &clocked_ns, 1)) {
        return;
    }
    uint64_t stopped_ns = u64_excess(cpu_ns, clocked_ns);
    if (stopped_ns <= usually_unclocked_ns(totals.values, cpu_ns)) {
        return;
    }
    char reason[192];
    snprintf(reason, sizeof reason, "not counted for %s of %s of CPU time: " PERF_STOPPED_CAUSE,
             human_duration((double)stopped_ns).text, human_duration((double)cpu_ns).text);
    mark_counters(coverage->layout, &totals, reason, summary);

    cJSON *profile = json_get(summary, "profile");
    cJSON *programs = json_get(summary, "programs_quality");
    if (profile) {
        json_set(profile, "stopped_cpu_ns", json_u64(stopped_ns));
        summary_set_lower_bound(summary, "profile.sampled_ns", reason);
    }
    if (programs) {
        json_set(programs, "stopped_cpu_ns", json_u64(stopped_ns));
    }
}

static void close_source(void *state)
{
    struct coverage *coverage = state;
    perf_job_close(&coverage->clock);
    free(coverage);
}

const struct source perf_coverage_source = {
    .open = open_source, .summarize = summarize, .close = close_source};
