#include "survey.h"

#include "timem/base/signame.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A lone run has this many spans for each line to zoom into; several share them. */
#define SPANS_MAX 4096
#define SPANS_MIN 1024

/* So that a picture of one instant still has an axis. */
#define SHORTEST_SECONDS 1e-4

static uint64_t count_of(const cJSON *quality, const char *key)
{
    uint64_t count = json_get_u64(quality, key);
    return count == VALUE_UNKNOWN ? 0 : count;
}

static void note_summary(struct survey *survey, const cJSON *summary)
{
    const cJSON *quality = json_get(summary, "quality");
    survey->missed += count_of(quality, "missed");
    survey->dropped += count_of(quality, "dropped");
    for (size_t i = 0; i < survey->selection.count; i++) {
        const char *reason =
            json_get_text(json_get(quality, "unavailable"), survey->selection.quantities[i].name);
        if (reason && !survey->findings[i].reason.text[0]) {
            survey->findings[i].reason = label_of(reason);
        }
    }

    uint64_t code = json_get_u64(json_get(summary, "exit"), "code");
    uint64_t signal = json_get_u64(json_get(summary, "exit"), "signal");
    if (signal <= SIGNAL_MAX) {
        survey->ending = label_printf("killed by %s", signame_of((int)signal).text);
        survey->failed_runs++;
    } else if (code != VALUE_UNKNOWN) {
        survey->ending = label_printf("exit status %" PRIu64, code);
        survey->failed_runs += code != 0;
    } else if (cJSON_IsFalse(json_get(summary, "complete"))) {
        survey->ending = label_of("incomplete");
        survey->incomplete_runs++;
    }
}

static bool note_history(struct survey *survey, size_t index, const struct history *history)
{
    survey->samples += history->sample_count;
    survey->empty_runs += history->sample_count == 0;
    for (size_t i = 0; i < survey->selection.count; i++) {
        const struct meter *meter = &history->meters[i];
        const struct series *series = &meter->series;
        struct finding *finding = &survey->findings[i];
        finding->has_values |= series->count > 0;
        finding->size =
            fmax(finding->size, meter->window_ns ? series_integral(series) : series_peak(series));
        if (survey->crowded &&
            !crowd_add(&finding->crowd, index, series, history->start, history->end)) {
            return false;
        }
    }
    return true;
}

static struct label name_run(const struct roster *roster, size_t index, const struct reader *reader)
{
    struct label name = roster_name(roster, index);
    if (roster->one_command) {
        return name;
    }
    return label_printf("%s: %s", label_fit(name.text, 24).text, roster_command_of(reader).text);
}

static bool place_run(struct survey *survey, struct picture *picture, size_t index,
                      struct history *history, const struct reader *reader)
{
    struct lane *lane = &picture->lanes[survey->crowded ? 0 : index];
    bool overlaid = picture->lane_count > 1;
    if (overlaid) {
        lane->label = name_run(&survey->roster, index, reader);
    }
    /* The notes of one among many unrelated runs would say nothing about the rest. */
    if (!survey->crowded || survey->roster.one_job) {
        annotations_merge(&lane->annotations, &history->annotations);
    }
    if (history->sample_count > 0) {
        picture->start = fmin(picture->start, history->start);
        picture->end = fmax(picture->end, history->end);
    }
    note_summary(survey, reader_summary(reader));
    return note_history(survey, index, history) && !lane->annotations.failed &&
           (!history->stacks ||
            flame_add(&picture->flame, history->stacks, overlaid ? lane->label.text : NULL) >= 0);
}

static bool read_run(struct survey *survey, struct picture *picture, size_t index, bool with_stacks)
{
    struct roster *roster = &survey->roster;
    struct history *history = &survey->histories[survey->crowded ? 0 : index];
    *history = (struct history){
        .selection = &survey->selection,
        .span_limit = u64_max(SPANS_MAX / roster->count, SPANS_MIN),
        .waits = survey->selection.waits && roster->count == 1 ? &survey->waits : NULL,
        .stacks = with_stacks ? stacks_create() : NULL,
    };
    struct reader *reader = roster_open(roster, index);
    bool done = reader && history_read(history, reader);
    bool is_unreadable = !done;
    if (is_unreadable) {
        survey->unreadable_runs++;
        done = true;
    } else if ((with_stacks && !history->stacks) ||
               !place_run(survey, picture, index, history, reader)) {
        log_error("out of memory");
        done = false;
    }
    if (reader) {
        reader_close(reader);
    }
    if (history->stacks) {
        stacks_destroy(history->stacks);
    }
    if (survey->crowded || is_unreadable) {
        history_free(history);
    }
    /* A crowd keeps the rank's empty row. */
    if (is_unreadable && !survey->crowded) {
        roster_remove(roster, index);
        picture->lane_count--;
    }
    return done;
}

bool survey_read(struct survey *survey, struct picture *picture,
                 const struct report_request *request, const struct medium *medium)
{
    struct roster *roster = &survey->roster;
    struct selection *selection = &survey->selection;
    if (!roster_read(roster, request)) {
        return false;
    }
    survey->crowded = roster->one_job || roster->count > RUNS_MAX;
    survey->unreadable_runs = roster->unreadable;
    if (roster->count == 0 ||
        !selection_make(selection, &roster->columns.layout, request->metrics, medium->detail)) {
        return false;
    }
    survey->findings = calloc(selection->count + 1, sizeof *survey->findings);
    if (!survey->findings) {
        log_error("out of memory");
        return false;
    }
    for (size_t i = 0; i < selection->count; i++) {
        size_t heat_rows = selection->quantities[i].mapped ? medium->heat_rows : 0;
        survey->findings[i].crowd = (struct crowd){.roster = roster, .heat_rows = heat_rows};
    }
    picture->lane_count = survey->crowded ? 1 : roster->count;
    picture->start = INFINITY;
    for (size_t left = roster->count; left > 0; left--) {
        if (!read_run(survey, picture, roster->count - left,
                      selection->flame && medium->draws_flame)) {
            return false;
        }
    }
    picture->start = fmin(picture->start, picture->end);
    picture->end = fmax(picture->end, picture->start + SHORTEST_SECONDS);
    return roster->count > 0;
}

void survey_free(struct survey *survey)
{
    for (size_t i = 0; survey->findings && i < survey->selection.count; i++) {
        crowd_free(&survey->findings[i].crowd);
    }
    for (size_t i = 0; i < RUNS_MAX; i++) {
        history_free(&survey->histories[i]);
    }
    free(survey->findings);
    wait_map_free(&survey->waits);
    roster_free(&survey->roster);
}
