#include "tracks.h"

#include "timem/base/clock.h"
#include "timem/model/devices.h"

#include <stdlib.h>
#include <string.h>

/* The kernel accounts for time in steps of up to 10 ms, so ten of them make an interval. Devices
 * and the counters of -e are no finer. */
#define COARSE_INTERVAL_NS (100 * NS_PER_MS)
/* The other built-in counters are exact, but are not read at the very instant of their sample. */
#define EXACT_INTERVAL_NS (10 * NS_PER_MS)

struct track {
    struct track *next;
    size_t column;
    double scale;
    struct span_sink sink;
    bool is_counter;
    bool skips_exit; /* the sample at exit cannot be compared with the others */
    uint64_t lag_ns; /* how old the column's values are, except in the sample at exit */
    struct rate rate;
    uint64_t level_ns; /* of the last level, or VALUE_UNKNOWN before a gap */
};

static void emit_span(void *context, struct span *span)
{
    struct track *track = context;
    span->mean *= track->scale;
    span->low = span->high = (float)span->mean;
    track->sink.add(track->sink.context, span);
}

void tracks_follow(struct tracks *tracks, size_t column, struct span_sink sink)
{
    struct track *track = malloc(sizeof *track);
    size_t index = column == TRACK_CPU ? METRIC_USER_NS : column;
    const struct column *meaning = layout_column(tracks->layout, index);
    bool is_time = meaning->unit == UNIT_NS;
    bool lags = device_column_lags(meaning);
    bool is_window = tracks->last_ns > 0; /* a window's counters start at its first sample */
    *track = (struct track){
        .next = tracks->first,
        .column = column,
        .scale = is_time                             ? 1e-9
                 : meaning->unit == UNIT_MICROJOULES ? 1e-6
                                                     : 1,
        .sink = sink,
        .is_counter = meaning->kind == KIND_COUNTER,
        /* The switches of reaped descendants arrive all at once, in the last sample. */
        .skips_exit = lags ? is_window
                           : meaning->kind == KIND_GAUGE || index == METRIC_VOLUNTARY_SWITCHES ||
                                 index == METRIC_INVOLUNTARY_SWITCHES,
        .lag_ns = lags && !is_window ? DEVICE_PERIOD_NS : 0,
        .rate = {.sink = {emit_span, track},
                 .interval_ns =
                     is_time || index >= METRIC_COUNT ? COARSE_INTERVAL_NS : EXACT_INTERVAL_NS,
                 .stepped = is_time},
        .level_ns = VALUE_UNKNOWN,
    };
    rate_start(&track->rate, tracks->last_ns);
    tracks->first = track;
}

static void add_level(struct track *track, struct point point, bool after_pause)
{
    bool after_gap = after_pause || track->level_ns == VALUE_UNKNOWN;
    if (point.value != VALUE_UNKNOWN) {
        emit_span(track,
                  &(struct span){.start = seconds_of(after_gap ? point.t_ns : track->level_ns),
                                 .end = seconds_of(point.t_ns),
                                 .mean = (double)point.value,
                                 .instant = true,
                                 .after_gap = after_gap});
    }
    track->level_ns = point.value == VALUE_UNKNOWN ? VALUE_UNKNOWN : point.t_ns;
}

void tracks_add_sample(struct tracks *tracks, const struct sample *sample)
{
    uint64_t t_ns = sample->values[METRIC_T_NS];
    if (t_ns == VALUE_UNKNOWN || t_ns < tracks->last_ns) {
        return;
    }
    bool dropped = tracks->sample_count > 0 && u64_excess(sample->seq, tracks->last_seq) > 1;
    bool after_pause =
        dropped || (tracks->paused_from_ns < t_ns && tracks->paused_to_ns > tracks->last_ns);
    for (struct track *track = tracks->first; track; track = track->next) {
        bool is_exit = sample->trigger == TRIGGER_EXIT;
        uint64_t lag_ns = is_exit ? 0 : track->lag_ns;
        if (is_exit ? track->skips_exit : t_ns < lag_ns) {
            continue;
        }
        struct point point = {t_ns - lag_ns, track->column == TRACK_CPU
                                                 ? sample_cpu_ns(sample)
                                                 : sample->values[track->column]};
        if (track->is_counter) {
            rate_add(&track->rate, point.t_ns, point.value, sample, after_pause);
        } else {
            add_level(track, point, after_pause);
        }
    }
    tracks->last_ns = t_ns;
    tracks->last_seq = sample->seq;
    tracks->sample_count++;
}

void tracks_add_event(struct tracks *tracks, const cJSON *event)
{
    const char *type = json_get_text(event, "type");
    if (!type || strcmp(type, "rate") != 0) {
        return;
    }
    uint64_t t_ns = json_get_u64(event, "t_ns");
    bool was_paused = tracks->paused_to_ns == VALUE_UNKNOWN;
    if (json_get_u64(event, "period_ns") == 0) {
        tracks->paused_from_ns = was_paused ? tracks->paused_from_ns : t_ns;
        tracks->paused_to_ns = VALUE_UNKNOWN;
    } else if (was_paused) {
        tracks->paused_to_ns = t_ns;
    }
}

void tracks_flush(struct tracks *tracks)
{
    for (struct track *track = tracks->first; track; track = track->next) {
        rate_flush(&track->rate);
    }
}

void tracks_finish(struct tracks *tracks)
{
    for (struct track *track; (track = tracks->first);) {
        if (track->is_counter) {
            rate_finish(&track->rate);
        }
        tracks->first = track->next;
        free(track);
    }
}
