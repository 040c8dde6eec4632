#include "survey.h"

#include "timem/model/run_view.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A lone run has this many spans for each line to zoom into; several share them. */
#define SPANS_MAX 4096
#define SPANS_MIN 1024

#define NAME_COLUMNS 40

/* So that a picture of one instant still has an axis. */
#define SHORTEST_SECONDS 1e-4

static uint64_t count_of(const cJSON *quality, const char *key)
{
    uint64_t count = json_get_u64(quality, key);
    return count == VALUE_UNKNOWN ? 0 : count;
}

static void note_quality(struct observed *observed, struct quality quality)
{
    if (quality.gaps && !observed->reason.text[0]) {
        observed->reason = label_of(quality.gaps);
    }
    if (quality.certainty != CERTAINTY_UNKNOWN && quality.certainty > observed->certainty) {
        observed->certainty = quality.certainty;
        observed->doubt = label_of(quality.reason);
    }
}

static void note_summary(struct survey *survey, size_t run, const struct reader *reader)
{
    struct run_view view;
    run_view_decode(&view, reader_header(reader), reader_summary(reader));
    const cJSON *counts = json_get(view.summary, "quality");
    survey->missed += count_of(counts, "missed");
    survey->dropped += count_of(counts, "dropped");
    survey->lacks_events |= count_of(counts, "dropped_events") > 0;
    for (size_t i = 0; i < survey->selection.count; i++) {
        const struct column *column = survey->selection.quantities[i].column;
        size_t index = layout_find(&view.layout, column->name);
        if (column == &cpu_column) {
            note_quality(&survey->observed[i], run_view_cpu_quality(&view));
        } else if (index != LAYOUT_NONE) {
            note_quality(&survey->observed[i], view.quality[index]);
        }
    }

    struct text ending = {0};
    ending_print(&ending, &view.ending);
    survey->ending = label_of(text_string(&ending));
    text_free(&ending);
    if (ending_is_failure(&view.ending) && survey->failed_runs++ < FAILED_NAMED_MAX) {
        text_printf(&survey->failed_names, "%s%s", survey->failed_runs > 1 ? ", " : "",
                    label_fit(roster_name(&survey->roster, run).text, NAME_COLUMNS).text);
    }
    survey->incomplete_runs += !view.ending.is_complete;
}

static void note_history(struct survey *survey, size_t index, const struct history *history)
{
    survey->samples += history->sample_count;
    survey->empty_runs += history->sample_count == 0;
    for (size_t i = 0; i < survey->selection.count; i++) {
        const struct series *series = &history->series[i];
        bool is_rate = survey->selection.quantities[i].column->kind == KIND_COUNTER;
        struct observed *observed = &survey->observed[i];
        observed->has_values |= series->count > 0;
        observed->size =
            fmax(observed->size, is_rate ? series_integral(series) : series_peak(series));
        if (survey->has_many) {
            many_runs_add(&observed->runs, index, series, history->start, history->end);
        }
    }
}

/* "small (2.00 s, status 1): ./solver 10" */
static struct label describe_run(const struct roster *roster, const struct lane *lane,
                                 const struct history *history, const struct reader *reader)
{
    struct ending ending = ending_decode(reader_summary(reader));
    struct text text = {0};
    text_printf(&text, "%s (%s", lane->name.text,
                human_duration((history->end - history->start) * 1e9).text);
    if (ending_is_failure(&ending) || !ending.is_complete) {
        text_add(&text, ", ");
        ending_print_brief(&text, &ending);
    }
    text_add(&text, ")");
    if (!roster->one_command) {
        text_printf(&text, ": %s", roster_command_of(reader).text);
    }
    struct label label = label_of(text_string(&text));
    text_free(&text);
    return label;
}

static void place_run(struct survey *survey, struct picture *picture, size_t index,
                      struct history *history, const struct reader *reader)
{
    struct lane *lane = &picture->lanes[survey->has_many ? 0 : index];
    if (picture->lane_count > 1) {
        lane->name = roster_name(&survey->roster, index);
        lane->label = describe_run(&survey->roster, lane, history, reader);
    }
    /* The notes of one among many unrelated runs would say nothing about the rest. */
    if (!survey->has_many || survey->roster.one_job) {
        annotations_merge(&lane->annotations, &history->annotations);
    }
    if (history->sample_count > 0) {
        picture->start = fmin(picture->start, history->start);
        picture->end = fmax(picture->end, history->end);
    }
    note_summary(survey, index, reader);
    note_history(survey, index, history);
}

static void read_run(struct survey *survey, struct picture *picture, size_t index,
                     const struct medium *medium)
{
    struct roster *roster = &survey->roster;
    bool with_stacks = survey->selection.flame && medium->draws_flame;
    bool with_programs = survey->selection.programs && (roster->count == 1 || roster->one_job);
    struct history *history = &survey->histories[survey->has_many ? 0 : index];
    *history = (struct history){
        .selection = &survey->selection,
        .span_limit = u64_max(SPANS_MAX / roster->count, SPANS_MIN),
        .waits = survey->selection.waits && roster->count == 1 ? &survey->waits : NULL,
        .flame = with_stacks ? &picture->flame : NULL,
        .stacks = with_programs ? &survey->stacks : NULL,
        .timeline = with_programs && medium->draws_timeline ? &survey->timeline : NULL,
    };
    struct label name = roster_name(roster, index);
    if (with_stacks) {
        flame_start_recording(&picture->flame, picture->lane_count > 1 ? name.text : NULL);
    }
    struct reader *reader = roster_open(roster, index);
    bool is_unreadable = !reader || !history_read(history, reader);
    if (is_unreadable) {
        survey->unreadable_runs++;
        survey->is_unreadable[roster->entries[index].input - roster->inputs] = true;
    } else {
        place_run(survey, picture, index, history, reader);
    }
    if (reader) {
        reader_close(reader);
    }
    if (survey->has_many || is_unreadable) {
        history_free(history);
    }
    /* Among many, the rank keeps its empty row. */
    if (is_unreadable && !survey->has_many) {
        roster_remove(roster, index);
        picture->lane_count--;
    }
}

bool survey_read(struct survey *survey, struct picture *picture,
                 const struct report_request *request, const struct medium *medium)
{
    struct roster *roster = &survey->roster;
    struct selection *selection = &survey->selection;
    if (!roster_read(roster, request, survey->is_unreadable)) {
        return false;
    }
    survey->has_many = roster->one_job || roster->count > RUNS_MAX;
    survey->unreadable_runs = roster->unreadable;
    if (roster->count == 0 ||
        !selection_make(selection, &roster->columns.layout, request->metrics, medium->detail)) {
        return false;
    }
    survey->observed = calloc(selection->count + 1, sizeof *survey->observed);
    for (size_t i = 0; i < selection->count; i++) {
        size_t heat_rows = selection->quantities[i].mapped ? medium->heat_rows : 0;
        survey->observed[i].runs = (struct many_runs){.roster = roster, .heat_rows = heat_rows};
    }
    picture->lane_count = survey->has_many ? 1 : roster->count;
    picture->start = INFINITY;
    for (size_t left = roster->count; left > 0; left--) {
        read_run(survey, picture, roster->count - left, medium);
    }
    picture->start = fmin(picture->start, picture->end);
    picture->end = fmax(picture->end, picture->start + SHORTEST_SECONDS);
    return roster->count > 0;
}

void survey_free(struct survey *survey)
{
    for (size_t i = 0; survey->observed && i < survey->selection.count; i++) {
        many_runs_free(&survey->observed[i].runs);
    }
    for (size_t i = 0; i < RUNS_MAX; i++) {
        history_free(&survey->histories[i]);
    }
    free(survey->observed);
    text_free(&survey->failed_names);
    program_stacks_free(&survey->stacks);
    step_timeline_free(&survey->timeline);
    wait_map_free(&survey->waits);
    roster_free(&survey->roster);
}
