#include "activity_tracker.h"
#include "cpu_levels.h"
#include "memory_bounds.h"
#include "usage_state.h"

#include "timem/base/clock.h"
#include "timem/model/added_columns.h"
#include "timem/model/amount.h"
#include "timem/model/demand.h"

#include <stdlib.h>

/* CPU use is judged over stretches that are long beside the kernel's 10 ms steps. */
#define STRETCH_NS (350 * NS_PER_MS)

/* The smallest of any machine: a recording does not tell its own. */
#define PAGE_BYTES 4096

struct cpu_counters {
    uint64_t t_ns;
    uint64_t cpu_ns;
    uint64_t wait_ns;
};

/* From one sample to a later one. */
struct stretch {
    struct cpu_counters start;
    struct cpu_counters end;
    uint64_t threads; /* the most in a sample */
};

struct usage_fold {
    size_t hugetlb_column;
    size_t page_table_column;
    bool has_least_needed; /* the column; older recordings lack it */
    struct activity_tracker activity;
    struct stretch stretch;
    struct cpu_levels used;
    struct cpu_levels wanted;
    struct memory_highs memory;
    uint64_t faults;
};

struct usage_fold *usage_fold_create(const cJSON *header, const struct layout *layout)
{
    struct usage_fold *usage = calloc(1, sizeof *usage);
    if (usage) {
        uint64_t origin_ns = header_origin_ns(header);
        usage->hugetlb_column = layout_find(layout, COLUMN_HUGETLB);
        usage->page_table_column = layout_find(layout, COLUMN_PAGE_TABLES);
        usage->has_least_needed = layout_find(layout, COLUMN_LEAST_NEEDED) != LAYOUT_NONE;
        usage->stretch.start.t_ns = usage->stretch.end.t_ns = origin_ns;
        cpu_levels_init(&usage->used);
        cpu_levels_init(&usage->wanted);
        activity_start(&usage->activity, header, layout, origin_ns);
    }
    return usage;
}

void usage_fold_destroy(struct usage_fold *usage)
{
    if (usage) {
        cpu_levels_free(&usage->used);
        cpu_levels_free(&usage->wanted);
        free(usage);
    }
}

static uint64_t known_value(const struct sample *sample, size_t column)
{
    return column == LAYOUT_NONE ? 0 : amount_sum(0, sample->values[column]);
}

static struct cpu_level used_in(const struct stretch *stretch)
{
    return (struct cpu_level){stretch->end.t_ns - stretch->start.t_ns,
                              stretch->end.cpu_ns - stretch->start.cpu_ns};
}

/* As if each thread that waited to run had had a CPU. */
static struct cpu_level wanted_in(const struct stretch *stretch)
{
    struct cpu_level used = used_in(stretch);
    uint64_t wait_ns = stretch->end.wait_ns - stretch->start.wait_ns;
    uint64_t threads =
        u64_min(threads_wanting_cpu(used.wall_ns, used.cpu_ns, wait_ns), stretch->threads);
    return (struct cpu_level){used.wall_ns, u64_max(used.cpu_ns, threads * used.wall_ns)};
}

static void add_cpu(struct usage_fold *usage, const struct sample *sample)
{
    struct stretch *stretch = &usage->stretch;
    struct cpu_counters *end = &stretch->end;
    stretch->threads = u64_max(stretch->threads, sample->values[METRIC_THREADS]);
    if (sample_cpu_ns(sample) == VALUE_UNKNOWN) {
        return;
    }
    *end =
        (struct cpu_counters){u64_max(end->t_ns, sample->values[METRIC_T_NS]),
                              u64_max(end->cpu_ns, sample_cpu_ns(sample)),
                              u64_max(end->wait_ns, known_value(sample, METRIC_RUNQUEUE_WAIT_NS))};
    if (end->t_ns - stretch->start.t_ns >= STRETCH_NS) {
        struct cpu_level used = used_in(stretch);
        cpu_levels_add(&usage->used, used.wall_ns, used.cpu_ns);
        cpu_levels_add(&usage->wanted, used.wall_ns, wanted_in(stretch).cpu_ns);
        stretch->start = *end;
        stretch->threads = sample->values[METRIC_THREADS];
    }
}

/* Samples do not tell whose the page faults were. With several processes they may be those of one
 * that came and went unseen. */
static void add_memory(struct usage_fold *usage, const struct sample *sample)
{
    if (sample->values[METRIC_RSS_BYTES] == VALUE_UNKNOWN) {
        return;
    }
    uint64_t faults =
        known_value(sample, METRIC_MINOR_FAULTS) + known_value(sample, METRIC_MAJOR_FAULTS);
    uint64_t faulted = u64_excess(faults, usage->faults) * PAGE_BYTES;
    usage->faults = u64_max(usage->faults, faults);
    struct memory_reading reading = {
        .page_bytes = PAGE_BYTES,
        .hugetlb_bytes = known_value(sample, usage->hugetlb_column),
        .page_table_bytes = known_value(sample, usage->page_table_column),
        .faulted_bytes = faulted,
        .faulted_unseen_bytes = sample->values[METRIC_PROCESSES] > 1 ? faulted : 0,
        .any_ended = true};
    memory_highs_raise(&usage->memory, sample, &reading);
}

void usage_fold_add(struct usage_fold *usage, const struct sample *sample)
{
    if (usage) {
        activity_add(&usage->activity, sample);
        add_cpu(usage, sample);
        add_memory(usage, sample);
    }
}

static bool knows_cpus(const struct usage_fold *usage)
{
    return usage && (usage->used.count > 0 || used_in(&usage->stretch).wall_ns > 0);
}

uint64_t usage_fold_busy_cpus(const struct usage_fold *usage)
{
    return knows_cpus(usage) ? cpu_levels_needed(&usage->used, used_in(&usage->stretch)) : 0;
}

uint64_t usage_fold_wanted_cpus(const struct usage_fold *usage)
{
    return knows_cpus(usage) ? cpu_levels_needed(&usage->wanted, wanted_in(&usage->stretch)) : 0;
}

static void add_cpus(cJSON *summary, const char *key, uint64_t cpus)
{
    if (cpus > 0 && !json_get(json_get(summary, "usage"), key)) {
        json_set(json_object_at(summary, "usage"), key, json_u64(cpus));
    }
}

/* The history of timemory's timem can miss the command's children, which its totals include. */
static bool covers_cpu_time(const struct usage_fold *usage, const cJSON *summary)
{
    const cJSON *totals = json_get(summary, "totals");
    uint64_t cpu_ns = amount_sum(amount_get(totals, metrics[METRIC_USER_NS].name),
                                 amount_get(totals, metrics[METRIC_SYSTEM_NS].name));
    return usage->stretch.end.cpu_ns >= cpu_ns - cpu_ns / 10;
}

void usage_fold_summarize(const struct usage_fold *usage, cJSON *summary)
{
    if (!usage) {
        return;
    }
    /* A window that an earlier timem-report exported may hold the whole run's `activity`. */
    if (json_get(summary, "window")) {
        cJSON_DeleteItemFromObjectCaseSensitive(summary, "activity");
    }
    if (!json_get(summary, "activity")) {
        activity_summarize(&usage->activity, summary);
    }
    if (covers_cpu_time(usage, summary)) {
        add_cpus(summary, "busy_cpus", usage_fold_busy_cpus(usage));
        add_cpus(summary, "wanted_cpus", usage_fold_wanted_cpus(usage));
    }
    if (usage->has_least_needed && !json_get(json_get(summary, "usage"), "rss_high_bytes")) {
        memory_bounds_summarize(&usage->memory, summary);
    }
}

void usage_fold_code(struct usage_fold *usage, struct codec *codec)
{
    activity_code(&usage->activity, codec);
    codec_plain(codec, &usage->stretch, sizeof usage->stretch);
    cpu_levels_code(&usage->used, codec);
    cpu_levels_code(&usage->wanted, codec);
    codec_plain(codec, &usage->memory, sizeof usage->memory);
    codec_numbers(codec, &usage->faults, 1);
}
