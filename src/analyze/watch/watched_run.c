#include "watched_run.h"

#include "timem/base/clock.h"
#include "timem/base/wording.h"
#include "timem/model/amount.h"
#include "timem/model/devices.h"

#include <math.h>
#include <stdlib.h>

#define PHASE_COLUMNS_MAX 40
#define METERS_PER_GPU 4

/* A file is silent if it does not grow for this long, plus twice its longest known gap. */
#define SILENCE_MIN_NS (3 * NS_PER_S)

/* A longer gap is not put down to a slow file system, so it does not add to our patience. */
#define USUAL_GAP_MAX_NS (60 * NS_PER_S)

/* A file's date shows that it is silent only if a wrong clock could not explain its age. */
#define CLOCK_ERROR_MAX_NS (600 * NS_PER_S)

static struct meter *add_meter(struct watched_run *run, enum resource resource, size_t column)
{
    struct run_content *content = &run->content;
    struct meter *meter = &content->meters[content->meter_count++];
    *meter =
        (struct meter){.resource = resource, .column = column, .recent.step = run->slot_seconds};
    if (column == TRACK_CPU || (column != LAYOUT_NONE && content->tracks.layout->has[column])) {
        tracks_follow(&content->tracks, column, recent_sink(&meter->recent));
    }
    return meter;
}

static void add_gpu(struct watched_run *run, const cJSON *header, const cJSON *gpu)
{
    static const enum gpu_figure parts[METERS_PER_GPU] = {GPU_JOB_PERCENT, GPU_BUSY_PERCENT,
                                                          GPU_MEMORY, GPU_DEVICE_MEMORY};
    const char *instance = json_get_text(gpu, "instance");
    const char *uuid = json_get_text(gpu, "uuid");
    const char *host = json_get_text(header, "host");
    for (size_t i = 0; instance && i < METERS_PER_GPU; i++) {
        const struct column *meaning = &gpu_columns[parts[i]];
        bool is_memory = meaning->unit == UNIT_BYTES;
        struct meter *meter = add_meter(
            run, is_memory ? RESOURCE_GPU_MEMORY : RESOURCE_GPU,
            layout_find(run->content.tracks.layout, gpu_column_name(instance, parts[i]).text));
        struct text device = {0};
        bool has_uuid = uuid && *uuid;
        text_printf(&device, "%s %s", has_uuid ? uuid : instance, has_uuid || !host ? "" : host);
        meter->device = device.data;
        meter->capacity = is_memory ? (double)amount_get(gpu, "memory_bytes") : 100;
        meter->is_whole_device = meaning->scope == SCOPE_DEVICE;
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
    *content = (struct run_content){
        .has_header = true,
        .tracks = {.layout = layout, .last_ns = header_origin_ns(header)},
        .meters = calloc(RESOURCE_COUNT + gpu_count * METERS_PER_GPU, sizeof *content->meters),
        .period_ns = bounded_ns(1 / json_get_real(config, "sample_freq")),
        .flush_ns = bounded_ns(json_get_real(config, "flush_interval"))};
    run->longest_gap_ns = 0;
    add_meter(run, RESOURCE_CPU, TRACK_CPU);
    add_meter(run, RESOURCE_MEMORY, METRIC_RSS_BYTES);
    add_meter(run, RESOURCE_READ, METRIC_READ_CHARS);
    add_meter(run, RESOURCE_WRITTEN, METRIC_WRITTEN_CHARS);
    for (size_t i = 0; i < gpu_count; i++) {
        add_gpu(run, header, cJSON_GetArrayItem(gpus, (int)i));
    }
}

static void add_sample(struct run_content *content, const struct sample *sample)
{
    tracks_add_sample(&content->tracks, sample);
    content->t_ns = sample->values[METRIC_T_NS];
    /* Late in a run, only a regular tick's period says how far apart the samples are. */
    if (sample->trigger == TRIGGER_TICK && sample->missed == 0 &&
        content->tracks.paused_to_ns != VALUE_UNKNOWN) {
        content->period_ns = sample->period_ns;
    }
    /* The sample at exit lacks levels, but an ended run is still drawn. */
    for (size_t i = 0; i < content->meter_count; i++) {
        struct meter *meter = &content->meters[i];
        meter->is_known =
            meter->column != LAYOUT_NONE &&
            (sample->trigger == TRIGGER_EXIT ||
             (meter->column == TRACK_CPU ? sample_cpu_ns(sample) : sample->values[meter->column]) !=
                 VALUE_UNKNOWN);
    }
}

static void add_record(void *context, const struct record *record)
{
    struct run_content *content = &((struct watched_run *)context)->content;
    if (record->sample) {
        add_sample(content, record->sample);
    } else if (record_mark(record)) {
        text_truncate(&content->phase, 0);
        wording_add_short(&content->phase, record_mark(record), PHASE_COLUMNS_MAX);
        content->phase_from_ns = amount_get(record->event, "t_ns");
    } else if (record_is(record, "rate")) {
        tracks_add_event(&content->tracks, record->event);
        content->period_ns = amount_get(record->event, "period_ns");
    }
}

static void forget(void *context)
{
    struct watched_run *run = context;
    struct run_content *content = &run->content;
    tracks_finish(&content->tracks);
    for (size_t i = 0; i < content->meter_count; i++) {
        recent_free(&content->meters[i].recent);
        free(content->meters[i].device);
    }
    free(content->meters);
    text_free(&content->phase);
    *content = (struct run_content){0};
    run->is_in_job = run->ended_in_job = run->is_superseded = false;
}

struct watched_run *watched_run_create(const char *path, double slot_seconds)
{
    struct watched_run *run = malloc(sizeof *run);
    *run = (struct watched_run){.path = path, .slot_seconds = slot_seconds};
    run->follower = follower_create(path, (struct follow_listener){begin, add_record, forget, run});
    follower_keep_only_recent(run->follower, bounded_ns(RECENT_SLOTS * slot_seconds));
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

bool watched_run_look(struct watched_run *run)
{
    uint64_t now_ns = clock_boot_ns();
    bool is_first = run->looked_ns == 0;
    /* If this look finds a new recording, `begin` resets the gap. */
    uint64_t known_gap_ns = run->longest_gap_ns;
    run->longest_gap_ns =
        u64_max(known_gap_ns, u64_min(run->looked_ns - run->grew_ns, USUAL_GAP_MAX_NS));
    bool has_changed = follower_look(run->follower) || is_first;
    run->looked_ns = now_ns;
    if (!has_changed) {
        run->longest_gap_ns = known_gap_ns;
        return false;
    }
    run->was_seen_growing = !is_first;
    run->grew_ns = now_ns;
    if (follower_state(run->follower) == FOLLOW_ENDED) {
        tracks_finish(&run->content.tracks);
    } else {
        tracks_flush(&run->content.tracks);
    }
    return true;
}

uint64_t watched_run_age_ns(const struct watched_run *run)
{
    uint64_t changed_ns = follower_changed_unix_ns(run->follower);
    bool goes_by_date = !run->was_seen_growing && changed_ns > 0;
    return u64_max(run->looked_ns - run->grew_ns,
                   goes_by_date ? u64_excess(clock_unix_ns(), changed_ns) : 0);
}

uint64_t watched_run_silence_ns(const struct watched_run *run)
{
    const struct run_content *content = &run->content;
    if (watched_run_has_ended(run) || (content->has_header && content->period_ns == 0)) {
        return 0;
    }
    uint64_t gap_ns = u64_max(u64_max(content->period_ns, content->flush_ns), run->longest_gap_ns);
    uint64_t patience_ns = SILENCE_MIN_NS + 2 * u64_min(gap_ns, INT64_MAX / 2);
    uint64_t age_ns = watched_run_age_ns(run);
    if (age_ns > patience_ns + CLOCK_ERROR_MAX_NS) {
        return age_ns;
    }
    return run->looked_ns - run->grew_ns > patience_ns ? run->looked_ns - run->grew_ns : 0;
}

static bool has_value(const struct meter *meter)
{
    return meter->is_known && meter->recent.slots;
}

bool meter_counts(const struct meter *meter, enum resource resource)
{
    return meter->resource == resource && has_value(meter) &&
           !(meter->is_whole_device && has_value(meter - 1));
}

double watched_run_present(const struct watched_run *run, enum resource resource)
{
    double sum = NAN;
    for (size_t i = 0; i < run->content.meter_count; i++) {
        const struct meter *meter = &run->content.meters[i];
        if (meter_counts(meter, resource)) {
            sum = (isnan(sum) ? 0 : sum) + meter->recent.present;
        }
    }
    return sum;
}
