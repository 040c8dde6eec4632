#include "history.h"

#include "../common/tracks.h"

#include <math.h>
#include <stdlib.h>

/* Columns are found by name, since runs may list them in different orders. */
static void follow_selection(struct history *history, struct tracks *tracks)
{
    history->series = calloc(history->selection->count + 1, sizeof *history->series);
    for (size_t i = 0; i < history->selection->count; i++) {
        const struct column *column = history->selection->quantities[i].column;
        size_t index =
            column == &cpu_column ? TRACK_CPU : layout_find(tracks->layout, column->name);
        history->series[i].limit = history->span_limit;
        if (index != LAYOUT_NONE) {
            tracks_follow(tracks, index, series_sink(&history->series[i]));
        }
    }
}

/* Returns false for an event that is damaged. */
static bool add_event(struct history *history, const struct record *record)
{
    const cJSON *event = record->event;
    if (history->waits && record_is(record, "waits")) {
        wait_map_add(history->waits, event, &history->annotations);
    }
    if (history->stacks && record_is(record, "program")) {
        program_stacks_add(history->stacks, event, history->start, &history->annotations);
    }
    if (history->timeline && record_is(record, "program")) {
        step_timeline_add_program(history->timeline, event);
    }
    if (history->timeline && record_is(record, "process")) {
        step_timeline_add_process(history->timeline, event, history->start);
    }
    annotations_add_event(&history->annotations, event);
    if (history->flame && !flame_add_event(history->flame, event)) {
        log_error("cannot plot the recording: a %s event has a key missing or of the wrong type",
                  json_get_text(event, "type"));
        return false;
    }
    return true;
}

static double last_start(const struct notes *notes)
{
    return notes->count > 0 ? notes->items[notes->count - 1].start : 0;
}

static void finish(struct history *history, const struct tracks *tracks)
{
    struct annotations *annotations = &history->annotations;
    history->sample_count = tracks->sample_count;
    /* The signal that killed a job can be the last thing in its file. */
    history->end = fmax(fmax(seconds_of(tracks->last_ns), history->start),
                        fmax(last_start(&annotations->signals), last_start(&annotations->phases)));
    if (history->stacks) {
        program_stacks_end_run(history->stacks, history->end, annotations);
    }
    if (history->timeline) {
        step_timeline_end_run(history->timeline, history->end);
    }
    annotations_finish(annotations, history->end);
}

struct reading {
    struct history *history;
    struct tracks tracks;
};

static bool add_record(void *context, const struct record *record)
{
    struct reading *reading = context;
    if (record->sample) {
        tracks_add_sample(&reading->tracks, record->sample);
        return true;
    }
    tracks_add_event(&reading->tracks, record->event);
    return add_event(reading->history, record);
}

bool history_read(struct history *history, struct reader *reader)
{
    struct reading reading = {
        history, {.layout = reader_layout(reader), .last_ns = reader_origin_ns(reader)}};
    history->start = seconds_of(reading.tracks.last_ns);
    follow_selection(history, &reading.tracks);
    int status = reader_each(reader, add_record, &reading);
    tracks_finish(&reading.tracks);
    if (status == 0) {
        finish(history, &reading.tracks);
    }
    return status == 0;
}

void history_delay(struct history *history, double seconds)
{
    for (size_t i = 0; i < history->selection->count; i++) {
        struct series *series = &history->series[i];
        for (size_t k = 0; k < series->count; k++) {
            series->spans[k].start += seconds;
            series->spans[k].end += seconds;
        }
    }
    history->start += seconds;
    history->end += seconds;
}

void history_free(struct history *history)
{
    for (size_t i = 0; history->series && i < history->selection->count; i++) {
        series_free(&history->series[i]);
    }
    free(history->series);
    history->series = NULL;
    annotations_free(&history->annotations);
}
