/* The limits and use of the cgroup that the job starts in.
 *
 * With a recording or --advice, it is all read from the start. Otherwise only the diagnosis needs
 * it, and most commands are over in milliseconds: the count of OOM kills is noted while the command
 * loads, and the rest waits until the job has lasted or something was killed. */
#include "cgroup_files.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/model/amount.h"
#include "timem/model/interim.h"
#include "timem/sources/source.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define REREAD_NS (100 * NS_PER_MS)
#define PEAK_REREAD_NS (10 * NS_PER_S)

#define FIRST_METRIC METRIC_CGROUP_MEMORY_BYTES
#define METRICS (METRIC_CGROUP_THROTTLED_NS + 1 - FIRST_METRIC)

struct reading {
    uint64_t memory_bytes;
    uint64_t tmpfs_bytes;
    uint64_t oom_kills;
    struct cgroup_throttling cpu;
};

struct watch {
    const struct source_context *context;
    bool in_samples;
    bool quota_sought;
    struct cgroup memory;
    struct cgroup cpu;
    uint64_t memory_limit_bytes;
    double cpu_quota;
    int oom_fd;
    int usage_fd;
    int stat_fd;
    int cpu_fd;
    struct reading first;
    struct reading last;
    uint64_t last_slot; /* of REREAD_NS */
    uint64_t peak_tmpfs_bytes;
    struct cgroup_memory_parts parts; /* as last read */
    uint64_t job_bytes;               /* the highest RSS so far */
    uint64_t others_bytes;            /* the most private memory that the job cannot account for */
    uint64_t kernel_at_start_bytes;
    uint64_t peak_at_start_bytes;
    uint64_t peak_bytes;
    uint64_t peak_read_ns;
    uint64_t highest_memory_bytes;
    struct interim sent;
    uint64_t lowest_bytes;
    uint64_t lowest_cache_bytes;
    uint64_t highest_cache_bytes;
    uint64_t lowest_active_bytes;
    uint64_t active_rise_bytes;
    uint64_t first_refaults;
    uint64_t held_bytes;    /* the most without page cache */
    uint64_t working_bytes; /* the most with the cache that is mapped or was used again */
    bool failed[METRIC_COUNT];
};

/* A kill counts in the victim's own cgroup, whichever limit caused it. */
static void watch_oom_kills(struct watch *watch)
{
    cgroup_find(&watch->memory, "", watch->context->config->pid, "memory");
    watch->oom_fd = cgroup_open(&watch->memory, CGROUP_OOM_EVENTS);
    watch->first.oom_kills = watch->last.oom_kills = cgroup_read_oom_kills(watch->oom_fd);
}

static uint64_t read_peak(struct watch *watch)
{
    int fd = watch->usage_fd >= 0 ? cgroup_open(&watch->memory, CGROUP_MEMORY_PEAK) : -1;
    uint64_t peak = cgroup_read_memory_bytes(fd);
    fd_close(&fd);
    return peak;
}

/* Once the job has ended, this is mostly what the kernel remembers of the files that it used. */
static uint64_t kernel_bytes(const struct watch *watch)
{
    const struct cgroup_memory_parts *parts = &watch->parts;
    return u64_excess(watch->last.memory_bytes,
                      parts->anon_bytes + parts->tmpfs_bytes + parts->cache_bytes);
}

/* Use is read where the limit is set, so that the two can be compared. */
static void watch_memory(struct watch *watch)
{
    watch->memory_limit_bytes = cgroup_move_to_memory_limit(&watch->memory);
    watch->usage_fd = cgroup_open(&watch->memory, CGROUP_MEMORY_USAGE);
    if (watch->usage_fd >= 0) {
        watch->stat_fd = cgroup_open(&watch->memory, CGROUP_MEMORY_STAT);
    }
    watch->peak_bytes = watch->peak_at_start_bytes = read_peak(watch);
    struct cgroup_memory_parts parts = cgroup_read_memory_parts(watch->stat_fd);
    watch->others_bytes = parts.anon_bytes;
    watch->lowest_cache_bytes = watch->highest_cache_bytes = parts.cache_bytes;
    watch->lowest_bytes = watch->last.memory_bytes = cgroup_read_memory_bytes(watch->usage_fd);
    watch->first.tmpfs_bytes = watch->last.tmpfs_bytes = parts.tmpfs_bytes;
    watch->lowest_active_bytes = parts.active_bytes;
    watch->first_refaults = parts.refaults;
    watch->parts = parts;
    watch->kernel_at_start_bytes = kernel_bytes(watch);
}

static void watch_throttling(struct watch *watch)
{
    watch->quota_sought = true;
    cgroup_find(&watch->cpu, "", watch->context->config->pid, "cpu");
    watch->cpu_quota = cgroup_move_to_cpu_quota(&watch->cpu);
    if (!isnan(watch->cpu_quota)) {
        watch->cpu_fd = cgroup_open(&watch->cpu, CGROUP_CPU_STAT);
    }
    watch->first.cpu = watch->last.cpu = cgroup_read_throttling(watch->cpu_fd);
}

static void get_values(const struct watch *watch, uint64_t *values)
{
    values[METRIC_CGROUP_MEMORY_BYTES] = watch->last.memory_bytes;
    values[METRIC_CGROUP_TMPFS_BYTES] = watch->last.tmpfs_bytes;
    values[METRIC_CGROUP_OOM_KILLS] = amount_growth(watch->last.oom_kills, watch->first.oom_kills);
    values[METRIC_CGROUP_THROTTLED_NS] =
        amount_growth(watch->last.cpu.throttled_ns, watch->first.cpu.throttled_ns);
}

static int open_source(struct source_context *context, void **state)
{
    struct watch *watch = malloc(sizeof *watch);
    if (!watch) {
        return 0;
    }
    const struct reading unknown = {
        VALUE_UNKNOWN, VALUE_UNKNOWN, VALUE_UNKNOWN, {VALUE_UNKNOWN, VALUE_UNKNOWN, VALUE_UNKNOWN}};
    *watch = (struct watch){.context = context,
                            .in_samples = context->config->output || context->config->advice,
                            .memory_limit_bytes = VALUE_UNKNOWN,
                            .cpu_quota = NAN,
                            .oom_fd = -1,
                            .usage_fd = -1,
                            .stat_fd = -1,
                            .cpu_fd = -1,
                            .first = unknown,
                            .last = unknown};
    if (watch->in_samples) {
        watch_oom_kills(watch);
        watch_memory(watch);
        watch_throttling(watch);
        uint64_t values[METRIC_COUNT];
        get_values(watch, values);
        for (size_t id = FIRST_METRIC; id < FIRST_METRIC + METRICS; id++) {
            context->layout->has[id] = values[id] != VALUE_UNKNOWN;
        }
    }
    *state = watch;
    return 0;
}

static cJSON *add_limits(const struct watch *watch, cJSON *record)
{
    bool has_memory = watch->oom_fd >= 0 || watch->usage_fd >= 0;
    bool has_quota = !isnan(watch->cpu_quota);
    if (!has_memory && !has_quota) {
        return NULL;
    }
    cJSON *part = json_object_at(record, "cgroup");
    json_set(part, "version", json_i64(has_memory ? watch->memory.version : watch->cpu.version));
    json_set(part, "memory_path", json_text(has_memory ? cgroup_path(&watch->memory) : NULL));
    json_set(part, "memory_limit_bytes", json_u64(watch->memory_limit_bytes));
    json_set(part, "cpu_path", json_text(has_quota ? cgroup_path(&watch->cpu) : NULL));
    json_set(part, "cpu_quota", json_real(watch->cpu_quota));
    return part;
}

static void describe(void *state, cJSON *header)
{
    const struct watch *watch = state;
    if (watch->in_samples) {
        add_limits(watch, header);
    }
}

static void start(void *state)
{
    struct watch *watch = state;
    if (!watch->in_samples) {
        watch_oom_kills(watch);
        if (!watch->context->config->use_sample) {
            watch_throttling(watch);
        }
    }
}

/* The kernel moves a page of a file to its active list at the second read. It learns of the use of
 * a mapped page only when memory is short, so all of those count. */
static void note_working_set(struct watch *watch)
{
    const struct cgroup_memory_parts *parts = &watch->parts;
    if (parts->anon_bytes == VALUE_UNKNOWN || parts->tmpfs_bytes == VALUE_UNKNOWN ||
        parts->active_bytes == VALUE_UNKNOWN || parts->mapped_bytes == VALUE_UNKNOWN) {
        return;
    }
    watch->lowest_active_bytes = u64_min(watch->lowest_active_bytes, parts->active_bytes);
    uint64_t held = parts->anon_bytes + parts->tmpfs_bytes;
    uint64_t used = parts->active_bytes - watch->lowest_active_bytes +
                    u64_excess(parts->mapped_bytes, parts->tmpfs_bytes);
    watch->active_rise_bytes =
        u64_max(watch->active_rise_bytes, parts->active_bytes - watch->lowest_active_bytes);
    watch->held_bytes = u64_max(watch->held_bytes, held);
    watch->working_bytes =
        u64_max(watch->working_bytes,
                u64_excess(held, watch->first.tmpfs_bytes) + u64_min(used, parts->cache_bytes));
}

static void reread(struct watch *watch)
{
    struct cgroup_memory_parts parts = cgroup_read_memory_parts(watch->stat_fd);
    watch->parts = parts;
    watch->lowest_cache_bytes = u64_min(watch->lowest_cache_bytes, parts.cache_bytes);
    watch->highest_cache_bytes = u64_max(watch->highest_cache_bytes, parts.cache_bytes);
    watch->last = (struct reading){.memory_bytes = cgroup_read_memory_bytes(watch->usage_fd),
                                   .tmpfs_bytes = parts.tmpfs_bytes,
                                   .oom_kills = cgroup_read_oom_kills(watch->oom_fd),
                                   .cpu = cgroup_read_throttling(watch->cpu_fd)};
    note_working_set(watch);
    watch->lowest_bytes = u64_min(watch->lowest_bytes, watch->last.memory_bytes);
    if (watch->last.tmpfs_bytes != VALUE_UNKNOWN) {
        watch->peak_tmpfs_bytes = u64_max(watch->peak_tmpfs_bytes, watch->last.tmpfs_bytes);
    }
}

/* A process that is ending shows no RSS before its pages are gone, so the job's highest counts. */
static void note_others(struct watch *watch, const struct sample *sample)
{
    uint64_t rss = u64_max(sample->values[METRIC_RSS_BYTES], sample->values[METRIC_PEAK_RSS_BYTES]);
    if (rss != VALUE_UNKNOWN && watch->parts.anon_bytes != VALUE_UNKNOWN) {
        watch->job_bytes = u64_max(watch->job_bytes, rss);
        watch->others_bytes =
            u64_max(watch->others_bytes, u64_excess(watch->parts.anon_bytes, watch->job_bytes));
    }
}

/* The kernel's peak is that of the cgroup's whole life. If it rose, it shows how far above its
 * lowest the cgroup went during the job. */
static void put_peak(struct watch *watch, const struct part_outlet *outlet)
{
    static const char *const keys[] = {
        "others_bytes",      "peak_bytes",         "peak_rise_bytes", "kernel_rise_bytes",
        "cache_rise_bytes",  "tmpfs_growth_bytes", "held_bytes",      "working_bytes",
        "active_rise_bytes", "refault_bytes"};
    uint64_t refaults = amount_growth(watch->parts.refaults, watch->first_refaults);
    uint64_t peak = watch->peak_bytes;
    const uint64_t values[] = {
        watch->others_bytes,
        peak,
        peak > watch->peak_at_start_bytes ? amount_growth(peak, watch->lowest_bytes)
                                          : VALUE_UNKNOWN,
        amount_growth(kernel_bytes(watch), watch->kernel_at_start_bytes),
        amount_growth(watch->highest_cache_bytes, watch->lowest_cache_bytes),
        amount_growth(watch->peak_tmpfs_bytes, watch->first.tmpfs_bytes),
        watch->held_bytes,
        watch->working_bytes,
        watch->active_rise_bytes,
        refaults == VALUE_UNKNOWN ? refaults : refaults * (uint64_t)getpagesize()};
    /* Some of these rise and fall with the cgroup's other jobs, so only large changes are urgent.
     */
    uint64_t noise = u64_max(INTERIM_NOISE_BYTES, watch->highest_memory_bytes / 32);
    summary_part_put(
        &(struct summary_part){"cgroup", NULL, keys, values, ARRAY_LENGTH(keys), noise}, outlet,
        &watch->sent);
}

/* Between two readings of the kernel's peak, the use that samples show keeps it up to date. */
static void follow_peak(struct watch *watch, const struct sample *sample)
{
    uint64_t t_ns = sample->values[METRIC_T_NS];
    if (watch->last.memory_bytes == VALUE_UNKNOWN) {
        return;
    }
    if (sample->trigger == TRIGGER_EXIT ||
        (watch->context->events &&
         t_ns - watch->peak_read_ns >= u64_min(NS_PER_S + t_ns / 16, PEAK_REREAD_NS))) {
        watch->peak_read_ns = t_ns;
        watch->peak_bytes = read_peak(watch);
    }
    watch->highest_memory_bytes = u64_max(watch->highest_memory_bytes, watch->last.memory_bytes);
    watch->peak_bytes = u64_max(watch->peak_bytes, watch->last.memory_bytes);
    put_peak(watch, &(struct part_outlet){watch->context->events, sample, NULL});
}

static void take_sample(void *state, struct sample *sample)
{
    struct watch *watch = state;
    uint64_t slot = sample->values[METRIC_T_NS] / REREAD_NS;
    bool at_exit = sample->trigger == TRIGGER_EXIT;
    if (!watch->in_samples) {
        if (at_exit) {
            reread(watch);
        } else if (slot > 0 && !watch->quota_sought) {
            watch_throttling(watch);
        }
        return;
    }
    if (at_exit || slot != watch->last_slot) {
        watch->last_slot = slot;
        reread(watch);
        note_others(watch, sample);
        follow_peak(watch, sample);
    }
    get_values(watch, sample->values);
    for (size_t id = FIRST_METRIC; id < FIRST_METRIC + METRICS; id++) {
        watch->failed[id] |= sample->values[id] == VALUE_UNKNOWN;
    }
}

static void summarize(void *state, cJSON *summary)
{
    struct watch *watch = state;
    uint64_t oom_kills = amount_growth(watch->last.oom_kills, watch->first.oom_kills);
    if (!watch->in_samples) {
        if (oom_kills != VALUE_UNKNOWN && oom_kills > 0) {
            watch->memory_limit_bytes = cgroup_move_to_memory_limit(&watch->memory);
        } else if (watch->cpu_fd < 0) {
            return;
        }
    }
    const struct cgroup_throttling *first = &watch->first.cpu;
    const struct cgroup_throttling *last = &watch->last.cpu;
    cJSON *part = add_limits(watch, summary);
    json_set(part, "oom_kills", json_u64(oom_kills));
    if (part && watch->in_samples) {
        put_peak(watch, &(struct part_outlet){.summary = summary});
    }
    json_set(part, "tmpfs_growth_bytes",
             json_u64(amount_growth(watch->peak_tmpfs_bytes, watch->first.tmpfs_bytes)));
    json_set(part, "periods", json_u64(amount_growth(last->periods, first->periods)));
    json_set(part, "throttled_periods",
             json_u64(amount_growth(last->throttled_periods, first->throttled_periods)));
    json_set(part, "throttled_ns",
             json_u64(amount_growth(last->throttled_ns, first->throttled_ns)));
    for (size_t id = 0; id < METRIC_COUNT; id++) {
        if (watch->failed[id] && watch->context->layout->has[id]) {
            summary_set_unavailable(summary, metrics[id].name,
                                    "the cgroup's file could no longer be read");
        }
    }
}

static void close_source(void *state)
{
    struct watch *watch = state;
    fd_close(&watch->oom_fd);
    fd_close(&watch->usage_fd);
    fd_close(&watch->stat_fd);
    fd_close(&watch->cpu_fd);
    cgroup_free(&watch->memory);
    cgroup_free(&watch->cpu);
    free(watch);
}

const struct source cgroup_source = {
    .columns = &metrics[FIRST_METRIC],
    .column_count = METRICS,
    .open = open_source,
    .describe = describe,
    .start = start,
    .sample = take_sample,
    .summarize = summarize,
    .close = close_source,
};
