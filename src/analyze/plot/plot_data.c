#include "plot_data.h"

#include "by_date.h"
#include "timem/base/pool.h"
#include "timem/model/amount.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A lone run has this many spans for each line to zoom into; several share them. */
#define SPANS_MAX 4096
#define SPANS_MIN 1024

/* The shortest time axis, so that a picture of one instant still has one. */
#define SHORTEST_SECONDS 1e-4

static void note_quality(struct quantity_data *found, struct quality quality)
{
    if (quality.gaps && !found->reason.text[0]) {
        found->reason = label_of(quality.gaps);
    }
    if (quality.certainty != CERTAINTY_UNKNOWN && quality.certainty > found->certainty) {
        found->certainty = quality.certainty;
        found->inexact_reason = label_of(quality.reason);
    }
}

static void note_summary(struct plot_data *data, const struct reader *reader)
{
    struct run_view view;
    run_view_decode(&view, reader_header(reader), reader_summary(reader));
    const cJSON *counts = json_get(view.summary, "quality");
    data->missed += amount_get(counts, "missed");
    data->dropped += amount_get(counts, "dropped");
    data->lacks_events |= amount_get(counts, "dropped_events") > 0;
    for (size_t i = 0; i < data->selection.count; i++) {
        const struct column *column = data->selection.quantities[i].column;
        size_t index = layout_find(&view.layout, column->name);
        if (column == &cpu_column) {
            note_quality(&data->quantities[i], run_view_cpu_quality(&view));
        } else if (index != LAYOUT_NONE) {
            note_quality(&data->quantities[i], view.quality[index]);
        }
    }
}

static void note_history(struct plot_data *data, size_t index, const struct history *history)
{
    data->samples += history->sample_count;
    data->empty_runs += history->sample_count == 0;
    for (size_t i = 0; i < data->selection.count; i++) {
        const struct series *series = &history->series[i];
        bool is_rate = data->selection.quantities[i].column->kind == KIND_COUNTER;
        struct quantity_data *found = &data->quantities[i];
        found->has_values |= series->count > 0;
        found->size = fmax(found->size, is_rate ? series_integral(series) : series_peak(series));
        if (data->has_many) {
            many_runs_add(&found->runs, index, series, history->start, history->end);
        }
    }
}

/* "small (2.00 s, status 1): ./solver 10" */
static struct label describe_run(const struct run_list *list, size_t index,
                                 const struct history *history)
{
    struct ending ending = list->runs[index]->ending;
    struct text text = {0};
    text_printf(&text, "%s (%s", run_list_name(list, index).text,
                human_duration((history->end - history->start) * 1e9).text);
    if (ending_is_failure(&ending) || !ending.is_complete) {
        text_add(&text, ", ");
        ending_print_brief(&text, &ending);
    }
    text_add(&text, ")");
    if (!list->one_command) {
        text_printf(&text, ": %s", list->runs[index]->command);
    }
    struct label label = label_of(text_string(&text));
    text_free(&text);
    return label;
}

static void place_run(struct plot_data *data, struct picture *picture, size_t index,
                      struct history *history, const struct reader *reader)
{
    struct lane *lane = &picture->lanes[data->has_many ? 0 : index];
    if (data->list.are_steps && data->list.runs[0]->started_unix_ns > 0) {
        history_delay(history, seconds_of(u64_excess(data->list.runs[index]->started_unix_ns,
                                                     data->list.runs[0]->started_unix_ns)));
    }
    if (picture->lane_count > 1) {
        lane->name = run_list_name(&data->list, index);
        lane->label = describe_run(&data->list, index, history);
    }
    /* The notes of one among many unrelated runs would say nothing about the rest. */
    if (!data->has_many || data->list.are_ranks) {
        annotations_merge(&lane->annotations, &history->annotations);
    }
    if (history->sample_count > 0) {
        picture->start = fmin(picture->start, history->start);
        picture->end = fmax(picture->end, history->end);
    }
    note_summary(data, reader);
    note_history(data, index, history);
}

struct plotting {
    struct plot_data *data;
    struct picture *picture;
    const struct medium *medium;
};

struct reading {
    size_t index;
    struct reader *reader;
    bool is_readable;
    struct history history;
};

static struct reading *read_run(const struct plotting *plotting, size_t index)
{
    struct plot_data *data = plotting->data;
    struct picture *picture = plotting->picture;
    const struct run_list *list = &data->list;
    bool with_stacks = data->selection.flame && plotting->medium->draws_flame;
    bool with_programs = data->selection.programs && (list->count == 1 || list->are_ranks);
    struct reading *reading = calloc(1, sizeof *reading);
    reading->index = index;
    reading->history = (struct history){
        .selection = &data->selection,
        .span_limit = u64_max(SPANS_MAX / list->count, SPANS_MIN),
        .waits = data->selection.waits && list->count == 1 ? &data->waits : NULL,
        .flame = with_stacks ? &picture->flame : NULL,
        .stacks = with_programs ? &data->stacks : NULL,
        .timeline = with_programs && plotting->medium->draws_timeline ? &data->timeline : NULL,
    };
    if (with_stacks) {
        struct label name = run_list_name(list, index);
        flame_start_recording(&picture->flame, picture->lane_count > 1 ? name.text : NULL);
    }
    const struct report_request *request = list->loaded->request;
    reading->is_readable = reader_open(&request->inputs[list->runs[index]->order], &request->window,
                                       &reading->reader) == 0 &&
                           history_read(&reading->history, reading->reader);
    return reading;
}

static void take_reading(void *context, void *result)
{
    struct plot_data *data = ((struct plotting *)context)->data;
    struct picture *picture = ((struct plotting *)context)->picture;
    struct reading *reading = result;
    if (reading->is_readable) {
        place_run(data, picture, reading->index, &reading->history, reading->reader);
    } else {
        data->unreadable_runs++;
        data->is_unreadable[data->list.runs[reading->index]->order] = true;
    }
    reader_close(reading->reader);
    if (data->has_many || !reading->is_readable) {
        history_free(&reading->history);
    } else {
        data->histories[reading->index] = reading->history;
    }
    /* In a heat map, an unreadable run keeps its row, which stays empty. */
    if (!reading->is_readable && !data->has_many) {
        run_list_remove(&data->list, reading->index);
        picture->lane_count--;
    }
    free(reading);
}

static void read_one_of_many(void *plotting, size_t index)
{
    pool_leave_for_turn(take_reading, read_run(plotting, index));
}

/* Stacks and programs go straight into what the runs share. */
static void read_runs(struct plotting *plotting)
{
    const struct plot_data *data = plotting->data;
    if (data->has_many && !data->selection.flame && !data->selection.programs) {
        pool_run(data->list.count, "drawing file", read_one_of_many, plotting);
        return;
    }
    for (size_t left = data->list.count; left > 0; left--) {
        take_reading(plotting, read_run(plotting, data->list.count - left));
    }
}

bool plot_data_read(struct plot_data *data, struct picture *picture, const struct loaded *loaded,
                    const struct medium *medium)
{
    struct run_list *list = &data->list;
    struct selection *selection = &data->selection;
    const struct report_request *request = loaded->request;
    run_list_create(list, loaded);
    memset(data->is_unreadable, true, request->input_count);
    for (size_t i = 0; i < list->loaded->set.count; i++) {
        data->is_unreadable[list->loaded->set.runs[i]->order] = false;
    }
    data->has_many = list->are_ranks || list->are_steps || list->count > RUNS_MAX;
    data->unreadable_runs = request->input_count - list->loaded->set.count;
    if (list->count == 0 ||
        !selection_make(selection, &list->columns, request->metrics, medium->detail)) {
        return false;
    }
    if (!request->metrics && !request->window.from && !request->window.to &&
        by_date_draw(picture, &list->loaded->set)) {
        return true;
    }
    data->quantities = calloc(selection->count + 1, sizeof *data->quantities);
    for (size_t i = 0; i < selection->count; i++) {
        size_t heat_rows = selection->quantities[i].mapped ? medium->heat_rows : 0;
        data->quantities[i].runs = (struct many_runs){.list = list, .heat_rows = heat_rows};
    }
    picture->lane_count = data->has_many ? 1 : list->count;
    picture->start = INFINITY;
    data->has_too_many_jobs =
        medium->has_verdict && !request->metrics && list->loaded->set.job_count > medium->heat_rows;
    if (!data->has_too_many_jobs) {
        read_runs(&(struct plotting){data, picture, medium});
    }
    picture->start = fmin(picture->start, picture->end);
    picture->end = fmax(picture->end, picture->start + SHORTEST_SECONDS);
    return list->count > 0;
}

void plot_data_free(struct plot_data *data)
{
    for (size_t i = 0; data->quantities && i < data->selection.count; i++) {
        many_runs_free(&data->quantities[i].runs);
    }
    for (size_t i = 0; i < RUNS_MAX; i++) {
        history_free(&data->histories[i]);
    }
    free(data->quantities);
    program_stacks_free(&data->stacks);
    step_timeline_free(&data->timeline);
    wait_map_free(&data->waits);
    run_list_free(&data->list);
}
