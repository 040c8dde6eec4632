#include "timem/fold/fold.h"

#include "phases.h"
#include "rss_history.h"
#include "sparklines.h"
#include "usage_state.h"

#include "timem/model/amount.h"
#include "timem/model/event.h"
#include "timem/model/interim.h"
#include "timem/tables/tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Raise it with any change to what a checkpoint holds. A reader then folds older files whole. */
#define CHECKPOINT_VERSION 1

/* Each takes about a kilobyte of the summary, and ten of timem's memory while that is made. */
#define STORED_MARKS_MAX 100

#define INTERIM_PARTS_MAX 16

/* Of a gauge or a high-water mark. */
struct level {
    uint64_t peak;
    uint64_t peak_t_ns; /* VALUE_UNKNOWN until a sample has it */
    double integral;
    double known_ns;
};

struct sampling {
    uint64_t samples;
    uint64_t marks;
    uint64_t period_ns;
    uint64_t shortest_period_ns;
    uint64_t longest_period_ns;
    uint64_t paused_ns;
    uint64_t paused_since_ns; /* VALUE_UNKNOWN while sampling */
};

struct fold {
    const struct layout *layout;
    uint64_t origin_ns;
    uint64_t spaced_after_ns; /* later samples hold the peaks since the sample before */
    bool failed;
    bool is_recorder;

    struct tables *tables; /* NULL once the recorder has met an event that it cannot save */
    cJSON *interim; /* what interim events have told of the summary's parts, by their paths */
    cJSON *last_mark;

    struct usage_fold *usage;
    struct sampling sampling;
    bool paused_since_last;
    struct thinned sparklines;
    struct rss_history rss;
    struct phase_fold phases;
    struct sample last;
    struct level levels[];
};

static struct fold *create(const cJSON *header, const struct layout *layout, bool is_recorder)
{
    struct fold *fold = calloc(1, sizeof *fold + layout_count(layout) * sizeof *fold->levels);
    if (!fold) {
        return NULL;
    }
    fold->layout = layout;
    fold->origin_ns = header_origin_ns(header);
    fold->spaced_after_ns = json_get_u64(json_get(header, "config"), "spaced_after_ns");
    fold->is_recorder = is_recorder;
    fold->tables = tables_create(header, fold->origin_ns);
    fold->interim = cJSON_CreateObject();
    fold->usage = usage_fold_create(header, layout);
    fold->sampling.shortest_period_ns = fold->sampling.paused_since_ns = VALUE_UNKNOWN;
    fold->sampling.period_ns = VALUE_UNKNOWN;
    fold->sparklines = sparklines_create();
    fold->rss = rss_history_create(header);
    phase_fold_start(&fold->phases, layout, fold->origin_ns);
    sample_reset(&fold->last, layout);
    for (size_t id = 0; id < layout_count(layout); id++) {
        fold->levels[id].peak_t_ns = VALUE_UNKNOWN;
    }
    if (!fold->tables || !fold->interim || !fold->usage) {
        fold_destroy(fold);
        return NULL;
    }
    return fold;
}

struct fold *fold_create(const cJSON *header, const struct layout *layout)
{
    return create(header, layout, false);
}

struct fold *fold_create_recording(const cJSON *header, const struct layout *layout)
{
    return create(header, layout, true);
}

void fold_destroy(struct fold *fold)
{
    if (fold) {
        tables_destroy(fold->tables);
        cJSON_Delete(fold->interim);
        cJSON_Delete(fold->last_mark);
        usage_fold_destroy(fold->usage);
        thinned_free(&fold->sparklines);
        thinned_free(&fold->rss.points);
        phase_fold_free(&fold->phases);
        free(fold);
    }
}

/* A level holds until the next sample, unless that is spaced out and so tells of the time before
 * it. Nothing is known of a level during a pause. */
static uint64_t level_until(const struct fold *fold, const struct sample *sample, size_t id)
{
    bool is_spaced = sample->values[METRIC_T_NS] > fold->spaced_after_ns &&
                     sample->trigger != TRIGGER_EXIT && sample->values[id] != VALUE_UNKNOWN;
    return fold->paused_since_last || fold->sampling.samples == 0 ? VALUE_UNKNOWN
           : is_spaced                                            ? sample->values[id]
                                                                  : fold->last.values[id];
}

static void add_levels(struct fold *fold, const struct sample *sample)
{
    uint64_t t_ns = sample->values[METRIC_T_NS];
    double passed_ns = (double)u64_excess(t_ns, fold->last.values[METRIC_T_NS]);
    for (size_t id = 0, count = layout_count(fold->layout); id < count; id++) {
        if (!fold->layout->has[id] || layout_column(fold->layout, id)->kind == KIND_COUNTER) {
            continue;
        }
        struct level *level = &fold->levels[id];
        uint64_t held = level_until(fold, sample, id);
        uint64_t now = sample->values[id];
        if (held != VALUE_UNKNOWN) {
            level->integral += (double)held * passed_ns;
            level->known_ns += passed_ns;
        }
        if (now != VALUE_UNKNOWN && (now > level->peak || level->peak_t_ns == VALUE_UNKNOWN)) {
            level->peak = now;
            level->peak_t_ns = t_ns;
        }
    }
}

void fold_add_sample(struct fold *fold, const struct sample *sample)
{
    struct sampling *sampling = &fold->sampling;
    uint64_t t_ns = sample->values[METRIC_T_NS];
    uint64_t last_ns = fold->last.values[METRIC_T_NS];
    if (t_ns < fold->origin_ns) {
        return;
    }
    usage_fold_add(fold->usage, sample);
    add_levels(fold, sample);
    if (fold->paused_since_last && last_ns < t_ns) {
        sparklines_add(&fold->sparklines, last_ns + 1, fold->last.values[METRIC_RSS_BYTES],
                       &fold->last);
    }
    sparklines_add(&fold->sparklines, t_ns, level_until(fold, sample, METRIC_RSS_BYTES), sample);
    rss_history_add(&fold->rss, sample, t_ns > fold->spaced_after_ns);
    fold->paused_since_last = sampling->paused_since_ns != VALUE_UNKNOWN;
    if (sample->period_ns > 0) {
        sampling->shortest_period_ns = u64_min(sampling->shortest_period_ns, sample->period_ns);
        sampling->longest_period_ns = u64_max(sampling->longest_period_ns, sample->period_ns);
    }
    if (sample->trigger == TRIGGER_TICK && !fold->paused_since_last) {
        sampling->period_ns = sample->period_ns;
    }
    sampling->samples++;
    sample_copy(&fold->last, sample, fold->layout);
    phase_fold_add_sample(&fold->phases, &fold->last);
}

static uint64_t paused_ns_until(const struct sampling *sampling, uint64_t t_ns)
{
    return amount_sum(sampling->paused_ns, u64_excess(t_ns, sampling->paused_since_ns));
}

static void add_rate(struct fold *fold, const cJSON *event)
{
    struct sampling *sampling = &fold->sampling;
    uint64_t t_ns = amount_get(event, "t_ns");
    sampling->period_ns = json_get_u64(event, "period_ns");
    sampling->paused_ns = paused_ns_until(sampling, t_ns);
    sampling->paused_since_ns = sampling->period_ns == 0 ? t_ns : VALUE_UNKNOWN;
    fold->paused_since_last |= sampling->period_ns == 0;
    rss_history_add_rate(&fold->rss, event);
}

static void add_mark(struct fold *fold, const cJSON *event)
{
    const char *text = json_get_text(event, "text");
    if (text) {
        fold->sampling.marks++;
        cJSON_Delete(fold->last_mark);
        fold->last_mark = cJSON_Duplicate(event, true);
        fold->failed |= !fold->last_mark;
        phase_fold_add_mark(&fold->phases, text, amount_get(event, "t_ns"), &fold->last);
    }
}

const cJSON *fold_last_mark(const struct fold *fold)
{
    return fold->last_mark;
}

/* Several sources can add to one part, so an event replaces only the values that it has. */
static void add_interim(struct fold *fold, const cJSON *event)
{
    const char *path = json_get_text(event, "part");
    if (!path || (!json_get(fold->interim, path) &&
                  cJSON_GetArraySize(fold->interim) == INTERIM_PARTS_MAX)) {
        return;
    }
    cJSON *part = json_object_at(fold->interim, path);
    const cJSON *values = json_get(event, "values");
    for (const cJSON *value = cJSON_IsObject(values) ? values->child : NULL;
         value && cJSON_GetArraySize(part) <= INTERIM_VALUES_MAX; value = value->next) {
        fold->failed |= !json_set(part, value->string, json_u64(json_as_u64(value)));
    }
    cJSON_DeleteItemFromObjectCaseSensitive(part, "name");
    if (json_get_text(event, "name")) {
        fold->failed |= !json_set(part, "name", json_text(json_get_text(event, "name")));
    }
}

/* A job can make thousands of these in a second, which the recorder must not pay for twice. Nor can
 * their tables go on from a summary. */
static bool is_frequent(const char *type)
{
    static const char *const types[] = {"process", "command", "program",
                                        "frame",   "stack",   "syscall"};
    return TEXT_IS_AMONG(type, types);
}

void fold_add_event(struct fold *fold, const cJSON *event)
{
    const char *type = json_get_text(event, "type");
    if (!type) {
        return;
    }
    if (strcmp(type, "mark") == 0) {
        add_mark(fold, event);
    } else if (strcmp(type, "rate") == 0) {
        add_rate(fold, event);
    } else if (strcmp(type, "interim") == 0) {
        add_interim(fold, event);
    }
    if (fold->tables) {
        tables_fold(fold->tables, event);
    }
}

void fold_add_packed_event(struct fold *fold, const void *packed)
{
    if (is_frequent(event_packed_type(packed)->name)) {
        tables_destroy(fold->tables);
        fold->tables = NULL;
        return;
    }
    cJSON *event = event_unpack(packed);
    fold->failed |= !event;
    fold_add_event(fold, event);
    cJSON_Delete(event);
}

/* The sources' figures count from the run's start, so a window that starts later cannot use them.
 */
static void add_interim_parts(const struct fold *fold, cJSON *summary)
{
    bool has_own = cJSON_IsTrue(json_get(summary, "complete")) && !json_get(summary, "window");
    for (const cJSON *part = has_own || fold->origin_ns > 0 ? NULL : fold->interim->child; part;
         part = part->next) {
        cJSON *object = summary_object_at(summary, part->string);
        for (const cJSON *member = cJSON_IsObject(part) ? part->child : NULL; member;
             member = member->next) {
            json_set(object, member->string, cJSON_Duplicate(member, true));
        }
    }
}

static void add_peaks_and_means(const struct fold *fold, cJSON *summary)
{
    struct sample totals;
    summary_get_totals(summary, fold->layout, &totals);
    cJSON *peaks = json_set(summary, "peaks", cJSON_CreateObject());
    cJSON *means = json_set(summary, "means", cJSON_CreateObject());
    uint64_t wall_ns = totals.values[METRIC_T_NS];
    uint64_t cpu_ns = sample_cpu_ns(&totals);
    bool has_cpus = wall_ns > 0 && wall_ns != VALUE_UNKNOWN && cpu_ns != VALUE_UNKNOWN;
    json_set(means, "cpus", json_real(has_cpus ? (double)cpu_ns / (double)wall_ns : NAN));
    for (size_t id = 0; id < layout_count(fold->layout); id++) {
        const struct column *column = layout_column(fold->layout, id);
        const struct level *level = &fold->levels[id];
        if (fold->layout->has[id] && column->kind != KIND_COUNTER) {
            cJSON *peak = json_object_at(peaks, column->name);
            json_set(peak, "value", json_u64(totals.values[id]));
            json_set(peak, "t_ns",
                     json_u64(level->peak == totals.values[id] ? level->peak_t_ns : VALUE_UNKNOWN));
        }
        if (fold->layout->has[id] && column->kind == KIND_GAUGE) {
            json_set(means, column->name,
                     json_real(level->known_ns > 0 ? level->integral / level->known_ns : NAN));
        }
    }
}

static void add_sampling(const struct fold *fold, cJSON *summary)
{
    const struct sampling *sampling = &fold->sampling;
    uint64_t last_ns = sampling->samples > 0 ? fold->last.values[METRIC_T_NS] : fold->origin_ns;
    cJSON *part = json_set(summary, "sampling", cJSON_CreateObject());
    json_set(part, "samples", json_u64(sampling->samples));
    json_set(part, "marks", json_u64(sampling->marks));
    json_set(part, "period_ns", json_u64(sampling->period_ns));
    json_set(part, "shortest_period_ns", json_u64(sampling->shortest_period_ns));
    json_set(part, "longest_period_ns",
             json_u64(sampling->longest_period_ns ? sampling->longest_period_ns : VALUE_UNKNOWN));
    json_set(part, "is_spaced", cJSON_CreateBool(last_ns > fold->spaced_after_ns));
    if (fold->last_mark) {
        json_set(part, "last_mark", cJSON_Duplicate(fold->last_mark, true));
    }
    json_set(json_object_at(summary, "quality"), "paused_ns",
             json_u64(paused_ns_until(sampling, last_ns)));
}

static bool has_failed(const struct fold *fold)
{
    return fold->failed || fold->phases.failed || fold->sparklines.failed ||
           fold->rss.points.failed;
}

bool fold_summarize(struct fold *fold, cJSON *summary)
{
    if (has_failed(fold) || (!fold->is_recorder && !tables_summarize(fold->tables, summary))) {
        return false;
    }
    add_interim_parts(fold, summary);
    usage_fold_summarize(fold->usage, summary);
    /* A full disk can take samples from the file after the recorder has folded them. */
    if (fold_is_stored(summary, FOLD_OUTLINE) &&
        amount_get(json_get(summary, "quality"), "dropped") > 0) {
        return true;
    }
    add_peaks_and_means(fold, summary);
    if (!fold->is_recorder || fold->sampling.marks <= STORED_MARKS_MAX) {
        phase_fold_summarize(&fold->phases, summary);
    }
    cJSON *outline = json_set(summary, "outline", cJSON_CreateObject());
    sparklines_summarize(&fold->sparklines, fold->origin_ns, fold->sampling.samples,
                         fold->sampling.shortest_period_ns, outline);
    rss_history_summarize(&fold->rss, outline);
    add_sampling(fold, summary);
    return outline != NULL;
}

/* A full disk can take any large part from the summary. */
bool fold_is_stored(const cJSON *summary, enum fold_detail detail)
{
    uint64_t samples = json_get_u64(json_get(summary, "sampling"), "samples");
    if (!json_get(summary, "activity")) {
        return false;
    }
    return detail == FOLD_TOTALS ||
           (samples != VALUE_UNKNOWN &&
            samples >= json_get_u64(json_get(summary, "quality"), "samples") &&
            json_get(summary, "outline") && json_get(summary, "peaks") &&
            json_get(summary, "means") && (detail == FOLD_OUTLINE || json_get(summary, "phases")));
}

static void code_state(struct fold *fold, struct codec *codec, cJSON *phase_names)
{
    usage_fold_code(fold->usage, codec);
    codec_plain(codec, &fold->sampling, sizeof fold->sampling);
    codec_flag(codec, &fold->paused_since_last);
    thinned_code(&fold->sparklines, codec);
    rss_history_code(&fold->rss, codec);
    phase_fold_code(&fold->phases, codec, phase_names);
    codec_values(codec, &fold->last, fold->layout);
    codec_plain(codec, fold->levels, layout_count(fold->layout) * sizeof *fold->levels);
}

bool fold_save(struct fold *fold, cJSON *checkpoint)
{
    if (!fold->tables || has_failed(fold)) {
        return false;
    }
    struct text state = {0};
    struct codec codec = {.out = &state};
    json_set(checkpoint, "version", json_u64(CHECKPOINT_VERSION));
    code_state(fold, &codec, json_set(checkpoint, "phase_names", cJSON_CreateArray()));
    bool is_saved = !codec.failed && !state.failed &&
                    json_set(checkpoint, "state", json_text(state.data)) &&
                    tables_summarize(fold->tables, checkpoint) &&
                    json_set(checkpoint, "interim", cJSON_Duplicate(fold->interim, true)) &&
                    (!fold->last_mark ||
                     json_set(checkpoint, "last_mark", cJSON_Duplicate(fold->last_mark, true)));
    text_free(&state);
    return is_saved;
}

struct fold *fold_restore(const cJSON *header, const struct layout *layout, const cJSON *checkpoint)
{
    struct codec codec = {.in = json_get_text(checkpoint, "state")};
    struct fold *fold = codec.in && json_get_u64(checkpoint, "version") == CHECKPOINT_VERSION
                            ? fold_create(header, layout)
                            : NULL;
    if (!fold) {
        return NULL;
    }
    code_state(fold, &codec, json_get(checkpoint, "phase_names"));
    if (codec.failed || *codec.in != '\0' || !tables_resume(fold->tables, checkpoint)) {
        fold_destroy(fold);
        return NULL;
    }
    const cJSON *last_mark = json_get(checkpoint, "last_mark");
    fold->last_mark =
        json_get_u64(last_mark, "t_ns") <= INT64_MAX ? cJSON_Duplicate(last_mark, true) : NULL;
    const cJSON *parts = json_get(checkpoint, "interim");
    const cJSON *part = cJSON_IsObject(parts) ? parts->child : NULL;
    for (size_t i = 0; part && i < INTERIM_PARTS_MAX; i++, part = part->next) {
        fold->failed |= !json_set(fold->interim, part->string, cJSON_Duplicate(part, true));
    }
    return fold;
}
