#include "activity_tracker.h"

#include "timem/base/clock.h"
#include "timem/model/added_columns.h"
#include "timem/model/amount.h"

#include <string.h>

/* Activity is judged over stretches that are long beside the kernel's 10 ms steps. */
#define STRETCH_NS (350 * NS_PER_MS)

/* Any of these is work. Runtimes that only poll stay below them. timem-advice(7) states them. */
#define ACTIVE_CPU_SHARE 0.02
#define ACTIVE_CPU_MIN_NS (15 * NS_PER_MS)
#define ACTIVE_BYTES_PER_S 16384
#define ACTIVE_WAKEUPS_PER_S 100

/* A program that starts reads its libraries and its locale, and takes page faults to match. That is
 * no work: a script that waits forever may start `sleep` again and again. */
#define STARTING_CHARS_PER_FAULT 128

#define RESERVED_STEP_BYTES (UINT64_C(4) << 20)

/* A job that is killed may still print a trace or write a checkpoint. */
#define LAST_WORDS_NS NS_PER_S
#define LAST_WORDS_SHARE 0.1

#define GAP_MIN_NS (500 * NS_PER_MS)
#define STOPPED_CPU_SHARE 0.1

#define GUESSED_STORAGE_BYTES_PER_S (1 << 20)
#define GUESSED_STORAGE_WAKEUPS_PER_S 20

#define SAMPLES_NEEDED 3

void activity_start(struct activity_tracker *tracker, const cJSON *header,
                    const struct layout *layout, uint64_t origin_ns)
{
    *tracker = (struct activity_tracker){
        .stopped_column = layout_find(layout, COLUMN_STOPPED),
        .storage_wait_column = layout_find(layout, COLUMN_STORAGE_WAIT),
        .network_wait_column = layout_find(layout, COLUMN_NETWORK_WAIT),
        .allowed_cpus = amount_get(json_get(header, "machine"), "allowed_cpus"),
        .origin_ns = origin_ns};
    tracker->so_far.storage_wait_is_guess = tracker->storage_wait_column == LAYOUT_NONE;
    for (size_t i = METRIC_COUNT; i < layout_count(layout); i++) {
        const char *metric = layout_column(layout, i)->metric;
        if (metric && tracker->gpu_column_count < ACTIVITY_GPU_COLUMNS &&
            (!strcmp(metric, "gpu_job_percent") || !strcmp(metric, "gpu_busy_percent"))) {
            tracker->gpu_columns[tracker->gpu_column_count++] = i;
        }
    }
}

/* A counter stays where it was if it is unknown or falls. */
static uint64_t advance(uint64_t last, uint64_t now)
{
    return now <= INT64_MAX / 2 ? u64_max(last, now) : last;
}

static uint64_t value_at(const struct sample *sample, size_t column)
{
    return column == LAYOUT_NONE ? VALUE_UNKNOWN : sample->values[column];
}

static struct activity_counters read_sample(const struct activity_tracker *tracker,
                                            const struct sample *sample)
{
    const struct activity_counters *last = &tracker->last;
    const uint64_t *values = sample->values;
    return (struct activity_counters){
        .t_ns = advance(last->t_ns, values[METRIC_T_NS]),
        .cpu_ns = advance(last->cpu_ns, sample_cpu_ns(sample)),
        .system_ns = advance(last->system_ns, values[METRIC_SYSTEM_NS]),
        .faults = advance(last->faults, values[METRIC_MINOR_FAULTS]),
        .network_wait_ns =
            advance(last->network_wait_ns, value_at(sample, tracker->network_wait_column)),
        .cpu_wait_ns = advance(last->cpu_wait_ns, values[METRIC_RUNQUEUE_WAIT_NS]),
        .chars = advance(last->chars,
                         amount_sum(values[METRIC_READ_CHARS], values[METRIC_WRITTEN_CHARS])),
        .storage_bytes = advance(last->storage_bytes, amount_sum(values[METRIC_READ_BYTES],
                                                                 values[METRIC_WRITTEN_BYTES])),
        .wakeups = advance(last->wakeups, values[METRIC_VOLUNTARY_SWITCHES]),
        .stopped_ns = advance(last->stopped_ns, value_at(sample, tracker->stopped_column)),
        .storage_wait_ns =
            advance(last->storage_wait_ns, value_at(sample, tracker->storage_wait_column))};
}

/* Either timem saw the job stopped, or it was stopped too, and then it missed ticks in which the
 * job made no progress. The job may have run for a period at either end of such a gap. */
static uint64_t find_stopped_ns(const struct activity_tracker *tracker, const struct sample *sample,
                                const struct activity_counters *now)
{
    double passed = (double)(now->t_ns - tracker->last.t_ns);
    double cpu = (double)(now->cpu_ns - tracker->last.cpu_ns);
    double period = (double)sample->period_ns;
    double gap = (double)sample->missed * period;
    if (gap >= (double)GAP_MIN_NS && gap <= passed + period) {
        gap = gap < passed ? gap : passed;
        double cpus = tracker->cpus_lately > 1 ? tracker->cpus_lately : 1;
        return cpu <= STOPPED_CPU_SHARE * gap + 1.5 * period * cpus ? u64_of_real(gap) : 0;
    }
    return cpu <= STOPPED_CPU_SHARE * passed
               ? u64_min(now->stopped_ns - tracker->last.stopped_ns, u64_of_real(passed))
               : 0;
}

static void note_quiet(struct activity_tracker *tracker, const struct activity_counters *stretch)
{
    struct activity *activity = &tracker->so_far;
    if (activity->active_ns == 0) {
        return;
    }
    if (activity->quiet_ns == 0 || tracker->active_since_quiet_ns > 0) {
        activity->longest_rest_ns = u64_max(activity->longest_rest_ns, activity->quiet_ns);
        activity->quiet_from_ns = tracker->stretch_start.t_ns;
        activity->quiet_ns = activity->quiet_storage_wait_ns = tracker->active_since_quiet_ns = 0;
    }
    activity->quiet_ns += stretch->t_ns;
    activity->quiet_storage_wait_ns += u64_min(stretch->storage_wait_ns, stretch->t_ns);
}

static void note_load(struct activity_tracker *tracker, const struct activity_counters *stretch)
{
    struct activity *activity = &tracker->so_far;
    double seconds = (double)stretch->t_ns / (double)NS_PER_S;
    uint64_t thread_ns = stretch->cpu_ns + stretch->cpu_wait_ns;
    if (tracker->allowed_cpus > 0 && stretch->cpu_wait_ns >= stretch->t_ns / 2 &&
        (double)thread_ns >= ((double)tracker->allowed_cpus + 0.75) * (double)stretch->t_ns) {
        activity->crowded_ns += stretch->t_ns;
        activity->crowded_thread_ns += thread_ns;
    }
    if (!activity->storage_wait_is_guess) {
        activity->storage_wait_ns += u64_min(stretch->storage_wait_ns, stretch->t_ns);
    } else if ((double)stretch->storage_bytes >= GUESSED_STORAGE_BYTES_PER_S * seconds &&
               (double)stretch->wakeups >= GUESSED_STORAGE_WAKEUPS_PER_S * seconds) {
        activity->storage_wait_ns += u64_excess(stretch->t_ns, thread_ns);
    }
}

static void divide_time(struct activity_tracker *tracker, const struct activity_counters *stretch)
{
    struct activity *activity = &tracker->so_far;
    uint64_t thread_ns = stretch->cpu_ns + stretch->cpu_wait_ns;
    uint64_t system_ns = u64_min(stretch->system_ns, stretch->cpu_ns);
    double scale = thread_ns > stretch->t_ns ? (double)stretch->t_ns / (double)thread_ns : 1;
    activity->computing_ns += u64_of_real(scale * (double)(stretch->cpu_ns - system_ns));
    activity->kernel_ns += u64_of_real(scale * (double)system_ns);
    activity->cpu_wait_ns += u64_of_real(scale * (double)stretch->cpu_wait_ns);
    activity->gpu_wait_ns += tracker->stretch_used_gpu ? u64_excess(stretch->t_ns, thread_ns) : 0;
    activity->network_wait_ns += stretch->network_wait_ns;
}

static bool is_work(const struct activity_counters *stretch)
{
    double ns = (double)u64_max(stretch->t_ns, STRETCH_NS);
    double seconds = ns / (double)NS_PER_S;
    uint64_t chars =
        u64_excess(stretch->chars, STARTING_CHARS_PER_FAULT * u64_min(stretch->faults, UINT32_MAX));
    return stretch->network_wait_ns > 0 ||
           (stretch->cpu_ns >= ACTIVE_CPU_MIN_NS &&
            (double)(stretch->cpu_ns + stretch->cpu_wait_ns) >= ACTIVE_CPU_SHARE * ns) ||
           (double)u64_max(chars, stretch->storage_bytes) >= ACTIVE_BYTES_PER_S * seconds ||
           (double)stretch->wakeups >= ACTIVE_WAKEUPS_PER_S * seconds;
}

static void close_stretch(struct activity_tracker *tracker)
{
    struct activity *activity = &tracker->so_far;
    const struct activity_counters *start = &tracker->stretch_start;
    const struct activity_counters *end = &tracker->last;
    struct activity_counters stretch = {
        .t_ns = end->t_ns - start->t_ns - tracker->stretch_stopped_ns,
        .cpu_ns = end->cpu_ns - start->cpu_ns,
        .system_ns = end->system_ns - start->system_ns,
        .faults = end->faults - start->faults,
        .network_wait_ns = end->network_wait_ns - start->network_wait_ns,
        .cpu_wait_ns = end->cpu_wait_ns - start->cpu_wait_ns,
        .chars = end->chars - start->chars,
        .storage_bytes = end->storage_bytes - start->storage_bytes,
        .wakeups = end->wakeups - start->wakeups,
        .storage_wait_ns = end->storage_wait_ns - start->storage_wait_ns};
    if (stretch.t_ns == 0) {
        return;
    }
    activity->awake_ns += stretch.t_ns;
    if (tracker->stretch_is_active || tracker->stretch_used_gpu || is_work(&stretch)) {
        activity->active_ns += stretch.t_ns;
        activity->active_cpu_ns += stretch.cpu_ns;
        tracker->active_since_quiet_ns += stretch.t_ns;
    } else {
        note_quiet(tracker, &stretch);
    }
    note_load(tracker, &stretch);
    divide_time(tracker, &stretch);
    tracker->cpus_lately = (double)stretch.cpu_ns / (double)stretch.t_ns;
    tracker->stretch_start = *end;
    tracker->stretch_stopped_ns = 0;
    tracker->stretch_is_active = tracker->stretch_used_gpu = false;
}

void activity_add(struct activity_tracker *tracker, const struct sample *sample)
{
    if (sample->values[METRIC_T_NS] < tracker->origin_ns ||
        sample_cpu_ns(sample) == VALUE_UNKNOWN) {
        return;
    }
    struct activity_counters now = read_sample(tracker, sample);
    if (tracker->samples++ == 0 && tracker->origin_ns > 0) {
        tracker->last = tracker->stretch_start = now;
    }
    uint64_t stopped_ns = find_stopped_ns(tracker, sample, &now);
    tracker->so_far.stopped_ns += stopped_ns;
    tracker->stretch_stopped_ns += stopped_ns;
    tracker->last = now;
    for (size_t i = 0; i < tracker->gpu_column_count; i++) {
        uint64_t percent = sample->values[tracker->gpu_columns[i]];
        tracker->so_far.sees_gpus |= percent != VALUE_UNKNOWN;
        tracker->stretch_used_gpu |= percent != VALUE_UNKNOWN && percent > 0;
    }
    uint64_t rss = sample->values[METRIC_RSS_BYTES];
    if (sample->trigger != TRIGGER_EXIT && rss > 0 && rss <= INT64_MAX) {
        uint64_t t_ns = u64_excess(now.t_ns, tracker->so_far.stopped_ns);
        uint64_t reserved = sample->values[METRIC_VM_BYTES];
        growth_add(&tracker->rss, t_ns, rss);
        if (reserved != VALUE_UNKNOWN &&
            u64_excess(reserved, tracker->so_far.reserved_bytes) > RESERVED_STEP_BYTES) {
            tracker->so_far.reserved_bytes = reserved;
            tracker->so_far.reserved_at_ns = t_ns;
        }
    }
    if (now.t_ns - tracker->stretch_start.t_ns - tracker->stretch_stopped_ns >= STRETCH_NS) {
        close_stretch(tracker);
    }
}

static struct activity conclude(struct activity_tracker *tracker)
{
    /* The last moment is too short to start a spell of its own. */
    tracker->stretch_is_active |= tracker->active_since_quiet_ns > 0;
    close_stretch(tracker);
    struct activity activity = tracker->so_far;
    double grace_ns = (double)LAST_WORDS_NS + LAST_WORDS_SHARE * (double)activity.quiet_ns;
    if ((double)tracker->active_since_quiet_ns > grace_ns) {
        activity.longest_rest_ns = u64_max(activity.longest_rest_ns, activity.quiet_ns);
        activity.quiet_from_ns = activity.quiet_ns = activity.quiet_storage_wait_ns = 0;
    }
    activity.rss_rise = growth_find_rise(&tracker->rss);
    return activity;
}

void activity_summarize(const struct activity_tracker *tracker, cJSON *summary)
{
    if (tracker->samples >= SAMPLES_NEEDED) {
        struct activity_tracker copy = *tracker;
        activity_encode(conclude(&copy), summary);
    }
}

void activity_code(struct activity_tracker *tracker, struct codec *codec)
{
    struct activity *so_far = &tracker->so_far;
    uint64_t *amounts[] = {&so_far->awake_ns,
                           &so_far->stopped_ns,
                           &so_far->active_ns,
                           &so_far->active_cpu_ns,
                           &so_far->quiet_from_ns,
                           &so_far->quiet_ns,
                           &so_far->quiet_storage_wait_ns,
                           &so_far->longest_rest_ns,
                           &so_far->computing_ns,
                           &so_far->kernel_ns,
                           &so_far->cpu_wait_ns,
                           &so_far->gpu_wait_ns,
                           &so_far->network_wait_ns,
                           &so_far->storage_wait_ns,
                           &so_far->crowded_ns,
                           &so_far->crowded_thread_ns,
                           &tracker->samples,
                           &tracker->stretch_stopped_ns,
                           &tracker->active_since_quiet_ns};
    for (size_t i = 0; i < ARRAY_LENGTH(amounts); i++) {
        codec_numbers(codec, amounts[i], 1);
    }
    codec_flag(codec, &so_far->sees_gpus);
    codec_flag(codec, &tracker->stretch_used_gpu);
    codec_numbers(codec, &so_far->reserved_bytes, 1);
    codec_numbers(codec, &so_far->reserved_at_ns, 1);
    codec_bounded(codec, &tracker->last.t_ns, INT64_MAX);
    codec_plain(codec, &tracker->last.cpu_ns, sizeof tracker->last - sizeof tracker->last.t_ns);
    codec_plain(codec, &tracker->stretch_start, sizeof tracker->stretch_start);
    codec_plain(codec, &tracker->cpus_lately, sizeof tracker->cpus_lately);
    codec_bounded(codec, &tracker->rss.width_ns, INT64_MAX);
    codec_count(codec, &tracker->rss.count, GROWTH_POINTS);
    for (size_t i = 0; i < tracker->rss.count; i++) {
        codec_bounded(codec, &tracker->rss.points[i].t_ns, INT64_MAX);
        codec_numbers(codec, &tracker->rss.points[i].level, 1);
    }
}
