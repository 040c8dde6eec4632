#include "digest.h"

#include "timem/base/number.h"
#include "timem/report/sections.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool start_strips(struct digest *digest)
{
    static const size_t columns[STRIP_COUNT] = {[STRIP_CPU] = TRACK_CPU,
                                                [STRIP_READ] = METRIC_READ_CHARS,
                                                [STRIP_WRITTEN] = METRIC_WRITTEN_CHARS};
    digest->rates = (struct tracks){.layout = digest->layout, .last_ns = digest->origin_ns};
    for (enum strip_id id = 0; id < STRIP_COUNT; id++) {
        struct bins *strip = &digest->strips[id];
        if (!bins_init(strip, 1, seconds_of(digest->origin_ns), 0) ||
            (id != STRIP_MEMORY && !tracks_follow(&digest->rates, columns[id], bins_sink(strip)))) {
            log_error("out of memory");
            return false;
        }
    }
    return true;
}

/* A level holds until the next sample, but nothing is known of it during a pause. */
static void add_level(struct digest *digest, size_t id, const struct sample *sample)
{
    struct level *level = &digest->levels[id];
    uint64_t t_ns = sample->values[METRIC_T_NS];
    uint64_t last_ns = digest->last.values[METRIC_T_NS];
    uint64_t before = digest->last.values[id];
    uint64_t now = sample->values[id];
    bool held = digest->samples > 0 && before != VALUE_UNKNOWN && !digest->paused_since_last;
    if (held) {
        level->integral += (double)before * (double)(t_ns - last_ns);
        level->known_ns += (double)(t_ns - last_ns);
    }
    if (now != VALUE_UNKNOWN && (now > level->peak || level->peak_t_ns == VALUE_UNKNOWN)) {
        level->peak = now;
        level->peak_t_ns = t_ns;
    }
    if (id == METRIC_RSS_BYTES && digest->samples > 0 && before != VALUE_UNKNOWN) {
        bins_add_span(&digest->strips[STRIP_MEMORY], 0,
                      &(struct span){.start = seconds_of(last_ns),
                                     .end = seconds_of(held ? t_ns : last_ns),
                                     .high = (float)before});
    }
}

static void add_sample(struct digest *digest, const struct sample *sample)
{
    uint64_t t_ns = sample->values[METRIC_T_NS];
    if (t_ns < digest->origin_ns) {
        return;
    }
    tracks_add_sample(&digest->rates, sample);
    for (size_t id = 0; id < layout_count(digest->layout); id++) {
        if (digest->layout->has[id] && layout_column(digest->layout, id)->kind != KIND_COUNTER) {
            add_level(digest, id, sample);
        }
    }
    if (sample->period_ns > 0) {
        digest->shortest_period_ns = u64_min(digest->shortest_period_ns, sample->period_ns);
        digest->longest_period_ns = u64_max(digest->longest_period_ns, sample->period_ns);
    }
    digest->paused_since_last = digest->paused_since_ns != VALUE_UNKNOWN;
    sample_copy(&digest->last, sample, digest->layout);
    digest->samples++;
}

static void end_pause(struct digest *digest, uint64_t t_ns)
{
    digest->paused_ns +=
        u64_min(u64_excess(t_ns, digest->paused_since_ns), INT64_MAX - digest->paused_ns);
    digest->paused_since_ns = VALUE_UNKNOWN;
}

static void add_rate_change(struct digest *digest, const cJSON *event)
{
    uint64_t t_ns = json_get_u64(event, "t_ns");
    tracks_add_event(&digest->rates, event);
    end_pause(digest, t_ns);
    if (json_get_u64(event, "period_ns") == 0) {
        digest->paused_since_ns = t_ns;
        digest->paused_since_last = true;
    }
}

static int read_records(struct digest *digest, struct reader *reader, struct sections *sections,
                        struct activity_tracker *activity)
{
    struct record record;
    int status;
    while ((status = reader_next(reader, &record)) > 0) {
        if (record.sample) {
            add_sample(digest, record.sample);
            activity_add(activity, record.sample);
        } else if (record_is(&record, "rate")) {
            add_rate_change(digest, record.event);
        }
        sections_fold(sections, record.event);
        if (!phases_add(&digest->phases, &record)) {
            break;
        }
    }
    if (status >= 0 && !(status == 0 && phases_finish(&digest->phases))) {
        log_error("out of memory");
        return -ENOMEM;
    }
    end_pause(digest, digest->last.values[METRIC_T_NS]);
    return status;
}

static bool conclude(struct digest *digest, const struct reader *reader, struct sections *sections,
                     const struct activity_tracker *activity)
{
    digest->summary = cJSON_Duplicate(reader_summary(reader), true);
    if (!digest->summary || !sections_complete(sections, digest->summary)) {
        log_error("out of memory");
        return false;
    }
    activity_complete(activity, digest->summary);
    run_view_decode(&digest->view, digest->header, digest->summary);
    digest->facts = facts_of_run(&digest->view);
    findings_add(&digest->findings, &digest->facts);
    return true;
}

struct digest *digest_create(struct reader *reader)
{
    struct digest *digest = calloc(1, sizeof *digest);
    if (!digest) {
        log_error("out of memory");
        return NULL;
    }
    digest->header = reader_header(reader);
    digest->layout = reader_layout(reader);
    digest->last.values[METRIC_T_NS] = digest->origin_ns = reader_origin_ns(reader);
    digest->shortest_period_ns = digest->paused_since_ns = VALUE_UNKNOWN;
    for (size_t id = 0; id < layout_count(digest->layout); id++) {
        digest->levels[id].peak_t_ns = VALUE_UNKNOWN;
    }
    phases_init(&digest->phases, digest->layout, digest->origin_ns);

    struct sections *sections = sections_create(digest->header, digest->origin_ns);
    if (!sections) {
        log_error("out of memory");
    }
    struct activity_tracker activity;
    activity_start(&activity, digest->header, digest->layout, digest->origin_ns);
    bool is_read =
        sections && start_strips(digest) && read_records(digest, reader, sections, &activity) == 0;
    tracks_finish(&digest->rates);
    is_read = is_read && conclude(digest, reader, sections, &activity);
    sections_destroy(sections);
    if (!is_read) {
        digest_destroy(digest);
        return NULL;
    }
    return digest;
}

void digest_destroy(struct digest *digest)
{
    if (digest) {
        for (enum strip_id id = 0; id < STRIP_COUNT; id++) {
            bins_free(&digest->strips[id]);
        }
        findings_free(&digest->findings);
        phases_free(&digest->phases);
        cJSON_Delete(digest->summary);
        free(digest);
    }
}

uint64_t digest_peak_t_ns(const struct digest *digest, size_t id)
{
    const struct level *level = &digest->levels[id];
    return level->peak == digest->view.totals.values[id] ? level->peak_t_ns : VALUE_UNKNOWN;
}

double digest_mean(const struct digest *digest, size_t id)
{
    const struct level *level = &digest->levels[id];
    return level->known_ns > 0 ? level->integral / level->known_ns : NAN;
}
