#include "history.h"

#include "../series/tracks.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Columns are found by name, since runs may list them in different orders. */
static bool follow_selection(struct history *history, struct tracks *tracks)
{
    history->series = calloc(history->selection->count + 1, sizeof *history->series);
    for (size_t i = 0; history->series && i < history->selection->count; i++) {
        const struct column *column = history->selection->quantities[i].column;
        size_t index =
            column == &cpu_column ? TRACK_CPU : layout_find(tracks->layout, column->name);
        history->series[i].limit = history->span_limit;
        if (index != LAYOUT_NONE &&
            !tracks_follow(tracks, index, series_sink(&history->series[i]))) {
            return false;
        }
    }
    return history->series != NULL;
}

static int add_event(struct history *history, const cJSON *event)
{
    const char *type = json_get_text(event, "type");
    if (history->waits && type && strcmp(type, "waits") == 0) {
        return wait_map_add(history->waits, event, &history->annotations) ? 0 : -ENOMEM;
    }
    bool is_program = type && strcmp(type, "program") == 0;
    if (history->stacks && is_program) {
        program_stacks_add(history->stacks, event, history->start, &history->annotations);
    }
    if (history->timeline && is_program) {
        step_timeline_add_program(history->timeline, event);
    }
    if (history->timeline && type && strcmp(type, "process") == 0) {
        step_timeline_add_process(history->timeline, event, history->start);
    }
    annotations_add_event(&history->annotations, event);
    return history->flame ? flame_add_event(history->flame, event) : 0;
}

static double last_start(const struct notes *notes)
{
    return notes->count > 0 ? notes->items[notes->count - 1].start : 0;
}

static int finish(struct history *history, const struct tracks *tracks)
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
    bool failed = annotations->failed;
    for (size_t i = 0; i < history->selection->count; i++) {
        failed |= history->series[i].failed;
    }
    return failed ? -ENOMEM : 0;
}

bool history_read(struct history *history, struct reader *reader)
{
    struct tracks tracks = {.layout = reader_layout(reader), .last_ns = reader_origin_ns(reader)};
    history->start = seconds_of(tracks.last_ns);
    struct record record;
    int status = 0;
    int error = follow_selection(history, &tracks) ? 0 : -ENOMEM;
    while (error >= 0 && (status = reader_next(reader, &record)) > 0) {
        if (record.sample) {
            tracks_add_sample(&tracks, record.sample);
        } else {
            tracks_add_event(&tracks, record.event);
            error = add_event(history, record.event);
        }
    }
    tracks_finish(&tracks);
    if (status == 0 && error >= 0) {
        error = finish(history, &tracks);
    }
    if (error < 0) {
        log_error("cannot plot the recording: %s", strerror(-error));
    }
    return status == 0 && error >= 0;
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
