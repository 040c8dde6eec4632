#include "watched_run.h"

#include "timem/base/clock.h"
#include "timem/base/wording.h"
#include "timem/model/amount.h"
#include "timem/model/devices.h"
#include "timem/report/figures.h"
#include "timem/report/sections.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PHASE_COLUMNS_MAX 40
#define TRAILS_PER_GPU 4

/* A file is silent after this long, and twice the longest gap that it has shown or announced. */
#define SILENCE_MIN_NS (3 * NS_PER_S)

/* A longer gap was not the file system's doing. */
#define USUAL_GAP_MAX_NS (60 * NS_PER_S)

/* A file's own time is asked only until we see it grow, and only when clocks could not explain it.
 */
#define CLOCK_ERROR_MAX_NS (600 * NS_PER_S)

static struct trail *add_trail(struct watched_run *run, enum resource resource, size_t column)
{
    struct run_content *content = &run->content;
    struct trail *trail = &content->trails[content->trail_count++];
    *trail = (struct trail){.resource = resource, .column = column, .recent.step = run->step};
    if (column == TRACK_CPU || (column != LAYOUT_NONE && content->layout->has[column])) {
        content->failed |= !tracks_follow(&content->tracks, column, recent_sink(&trail->recent));
    }
    return trail;
}

static void add_gpu(struct watched_run *run, const cJSON *gpu)
{
    static const enum gpu_figure parts[TRAILS_PER_GPU] = {GPU_JOB_PERCENT, GPU_BUSY_PERCENT,
                                                          GPU_MEMORY, GPU_DEVICE_MEMORY};
    const char *instance = json_get_text(gpu, "instance");
    const char *uuid = json_get_text(gpu, "uuid");
    const char *host = json_get_text(run->content.header, "host");
    for (size_t i = 0; instance && i < TRAILS_PER_GPU; i++) {
        const struct column *meaning = &gpu_columns[parts[i]];
        bool is_memory = meaning->unit == UNIT_BYTES;
        struct trail *trail =
            add_trail(run, is_memory ? RESOURCE_GPU_MEMORY : RESOURCE_GPU,
                      layout_find(run->content.layout, gpu_column_name(instance, parts[i]).text));
        struct text device = {0};
        bool has_uuid = uuid && *uuid;
        text_printf(&device, "%s %s", has_uuid ? uuid : instance, has_uuid || !host ? "" : host);
        run->content.failed |= device.failed;
        trail->device = device.data;
        trail->capacity = is_memory ? (double)amount_get(gpu, "memory_bytes") : 100;
        trail->is_whole_device = meaning->scope == SCOPE_DEVICE;
    }
}

static uint64_t bounded_ns(double seconds)
{
    return seconds > 0 && seconds < 1e9 ? (uint64_t)(seconds * 1e9) : 0;
}

static void begin(void *context, const cJSON *header, const struct layout *layout)
{
    struct watched_run *run = context;
    struct run_content *content = &run->content;
    const cJSON *config = json_get(header, "config");
    const cJSON *gpus = json_get(header, "gpus");
    size_t gpu_count = u64_min((uint64_t)cJSON_GetArraySize(gpus), GPUS_MAX);
    uint64_t origin_ns = header_origin_ns(header);
    *content = (struct run_content){
        .header = header,
        .layout = layout,
        .tracks = {.layout = layout, .last_ns = origin_ns},
        .trails = calloc(RESOURCE_COUNT + gpu_count * TRAILS_PER_GPU, sizeof *content->trails),
        .blockages = sections_create(NULL, 0),
        .period_ns = bounded_ns(1 / json_get_real(config, "sample_freq")),
        .flush_ns = bounded_ns(json_get_real(config, "flush_interval"))};
    run->generation++;
    run->longest_gap_ns = 0;
    sample_clear(&content->last);
    activity_start(&content->activity, header, layout, origin_ns);
    content->failed = !content->trails || !content->blockages;
    if (content->failed) {
        return;
    }
    add_trail(run, RESOURCE_CPU, TRACK_CPU);
    add_trail(run, RESOURCE_MEMORY, METRIC_RSS_BYTES);
    add_trail(run, RESOURCE_READ, METRIC_READ_CHARS);
    add_trail(run, RESOURCE_WRITTEN, METRIC_WRITTEN_CHARS);
    for (size_t i = 0; i < gpu_count; i++) {
        add_gpu(run, cJSON_GetArrayItem(gpus, (int)i));
    }
}

static void add_record(void *context, const struct record *record)
{
    struct run_content *content = &((struct watched_run *)context)->content;
    const struct sample *sample = record->sample;
    if (sample) {
        tracks_add_sample(&content->tracks, sample);
        activity_add(&content->activity, sample);
        sample_copy(&content->last, sample, content->layout);
        content->t_ns = sample->values[METRIC_T_NS];
        if (sample->trigger == TRIGGER_TICK && content->tracks.paused_to_ns != VALUE_UNKNOWN) {
            content->period_ns = sample->period_ns;
        }
    } else if (record_mark(record)) {
        text_truncate(&content->phase, 0);
        wording_add_short(&content->phase, record_mark(record), PHASE_COLUMNS_MAX);
        content->phase_from_ns = amount_get(record->event, "t_ns");
    } else if (record_is(record, "rate")) {
        tracks_add_event(&content->tracks, record->event);
        content->period_ns = amount_get(record->event, "period_ns");
    } else if (record_is(record, "blocked") && content->blockages) {
        sections_fold(content->blockages, record->event);
    }
}

static void forget(void *context)
{
    struct watched_run *run = context;
    struct run_content *content = &run->content;
    tracks_finish(&content->tracks);
    for (size_t i = 0; i < content->trail_count; i++) {
        recent_free(&content->trails[i].recent);
        free(content->trails[i].device);
    }
    free(content->trails);
    sections_destroy(content->blockages);
    text_free(&content->phase);
    findings_free(&content->findings);
    *content = (struct run_content){0};
    run->generation++;
}

struct watched_run *watched_run_create(char *path, double step)
{
    struct watched_run *run = calloc(1, sizeof *run);
    if (run) {
        run->input.path = path;
        run->step = step;
        run->follower =
            follower_create(path, (struct follow_listener){begin, add_record, forget, run});
    }
    if (run && !run->follower) {
        free(run);
        return NULL;
    }
    return run;
}

void watched_run_destroy(struct watched_run *run)
{
    follower_destroy(run->follower);
    free(run);
}

bool watched_run_has_ended(const struct watched_run *run)
{
    return follower_state(run->follower) >= FOLLOW_ENDED;
}

void watched_run_look(struct watched_run *run)
{
    uint64_t now_ns = clock_boot_ns();
    uint64_t generation = run->generation;
    bool is_first = run->looked_ns == 0;
    if (follower_look(run->follower) || is_first) {
        if (!is_first && generation == run->generation) {
            uint64_t gap_ns = u64_min(run->looked_ns - run->grew_ns, USUAL_GAP_MAX_NS);
            run->longest_gap_ns = u64_max(run->longest_gap_ns, gap_ns);
        }
        run->was_seen_growing = !is_first;
        run->grew_ns = now_ns;
    }
    run->looked_ns = now_ns;

    struct run_content *content = &run->content;
    bool is_whole = follower_state(run->follower) == FOLLOW_ENDED;
    if (is_whole) {
        tracks_finish(&content->tracks);
    } else {
        tracks_flush(&content->tracks);
    }
    if (!content->is_judged || is_whole != content->is_judged_whole) {
        watched_run_judge(run);
    }
}

void watched_run_judge(struct watched_run *run)
{
    struct run_content *content = &run->content;
    if (!content->header || content->failed || content->is_judged_whole) {
        return;
    }
    cJSON *summary = follower_create_summary(run->follower);
    content->failed |= !summary || !sections_complete(content->blockages, summary);
    activity_complete(&content->activity, summary);
    struct run_view view;
    run_view_decode(&view, content->header, summary);
    content->facts = facts_of_run(&view);
    findings_free(&content->findings);
    findings_add(&content->findings, &content->facts);
    content->facts.run = NULL;

    uint64_t wall_ns = content->facts.needs.wall_ns;
    content->t_ns = u64_max(content->t_ns, wall_ns);
    content->mean_cpus = wall_ns ? figure_real(content->facts.cpu_ns) / (double)wall_ns : NAN;
    content->peak_bytes = figure_real(view.totals.values[METRIC_RSS_BYTES]);
    content->is_judged = true;
    content->is_judged_whole = follower_state(run->follower) == FOLLOW_ENDED;
    cJSON_Delete(summary);
}

uint64_t watched_run_silence_ns(const struct watched_run *run)
{
    const struct run_content *content = &run->content;
    if (watched_run_has_ended(run) || (content->header && content->period_ns == 0)) {
        return 0;
    }
    uint64_t gap_ns = u64_max(u64_max(content->period_ns, content->flush_ns), run->longest_gap_ns);
    uint64_t patience_ns = SILENCE_MIN_NS + 2 * u64_min(gap_ns, INT64_MAX / 2);
    uint64_t changed_ns = follower_changed_unix_ns(run->follower);
    uint64_t age_ns = run->was_seen_growing ? 0 : u64_excess(clock_unix_ns(), changed_ns);
    if (changed_ns > 0 && age_ns > patience_ns + CLOCK_ERROR_MAX_NS) {
        return age_ns;
    }
    return run->looked_ns - run->grew_ns > patience_ns ? run->looked_ns - run->grew_ns : 0;
}

/* The sample at exit has no levels, and an ended run is shown for its history. */
static bool is_known(const struct watched_run *run, const struct trail *trail)
{
    const struct sample *last = &run->content.last;
    return trail->recent.slots &&
           (last->trigger == TRIGGER_EXIT ||
            (trail->column == TRACK_CPU ? sample_cpu_ns(last) : last->values[trail->column]) !=
                VALUE_UNKNOWN);
}

bool watched_run_counts(const struct watched_run *run, const struct trail *trail)
{
    return is_known(run, trail) && !(trail->is_whole_device && is_known(run, trail - 1));
}

double watched_run_present(const struct watched_run *run, enum resource resource)
{
    double sum = NAN;
    for (size_t i = 0; i < run->content.trail_count; i++) {
        const struct trail *trail = &run->content.trails[i];
        if (trail->resource == resource && watched_run_counts(run, trail)) {
            sum = (isnan(sum) ? 0 : sum) + trail->recent.present;
        }
    }
    return sum;
}
