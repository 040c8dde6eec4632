#include "compose.h"

#include "plot_data.h"

#include "timem/model/devices.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How far the kernel's peak must stand above the highest sample to be worth a line. */
#define MISSED_PEAK_RATIO 1.1
#define MISSED_PEAK_BYTES (4 << 20)

#define MUCH_IO_BYTES (64 << 20)
#define MUCH_IO_BYTES_PER_S (1 << 20)
#define MUCH_WAIT_DIVISOR 5
#define MUCH_WAIT_NS UINT64_C(500000000)

/* No process can use a GPU with less of its memory. */
#define GPU_PROCESS_BYTES (128 << 20)

/* A limit that is further above the use would flatten the chart, and gets a caption. */
#define LIMIT_TIMES_PEAK 4

#define NAMES_COLUMNS 48
#define FAILED_NAMED_MAX 3
#define FAILED_NAME_COLUMNS 40

struct composer {
    struct plot_data data;
    struct picture *picture;
    const struct medium *medium;
    const struct report_request *request;
    bool shares_charts;
};

static bool samples_missed_peak(const struct composer *composer, double peak)
{
    const struct plot_data *data = &composer->data;
    for (size_t i = 0; i < data->selection.count; i++) {
        const struct quantity *quantity = &data->selection.quantities[i];
        const struct quantity_data *resident = &data->quantities[i];
        if (quantity->column == &metrics[METRIC_RSS_BYTES] && resident->has_values) {
            /* The peak so far may date from before the window. */
            return !composer->request->window.from &&
                   peak > resident->size * MISSED_PEAK_RATIO + MISSED_PEAK_BYTES;
        }
    }
    return true;
}

static bool had_gpus_to_itself(const struct plot_data *data)
{
    double others_bytes = 0;
    bool is_known = false;
    for (size_t i = 0; i < data->selection.count; i++) {
        enum gpu_figure figure = gpu_figure_of(data->selection.quantities[i].column);
        const struct quantity_data *found = &data->quantities[i];
        if ((figure == GPU_MEMORY || figure == GPU_JOB_PERCENT) && !found->has_values) {
            return false;
        }
        is_known |= figure == GPU_MEMORY;
        others_bytes += figure == GPU_DEVICE_MEMORY ? found->size
                        : figure == GPU_MEMORY      ? -found->size
                                                    : 0;
    }
    return is_known && others_bytes < GPU_PROCESS_BYTES;
}

static bool is_drawn(const struct composer *composer, size_t index)
{
    const struct quantity *quantity = &composer->data.selection.quantities[index];
    const struct quantity_data *found = &composer->data.quantities[index];
    if (!found->has_values || quantity->named) {
        return found->has_values;
    }
    if (quantity->role == ROLE_PEAK) {
        return samples_missed_peak(composer, found->size);
    }
    if (quantity->role == ROLE_WHOLE_GPU && had_gpus_to_itself(&composer->data)) {
        return false;
    }
    if (quantity->role == ROLE_EXTRA && !composer->shares_charts) {
        return false;
    }
    return quantity->leads || found->size > quantity->floor;
}

/* Lists those on the same chart as one quantity. A group with more than there are colours for has
 * several charts. */
static size_t list_sharers(const struct selection *selection, size_t index, size_t *sharers)
{
    size_t count = 0;
    for (size_t i = 0; i < selection->count && (count < RUNS_MAX || i <= index); i++) {
        if (quantities_share_chart(&selection->quantities[i], &selection->quantities[index])) {
            count %= RUNS_MAX;
            sharers[count++] = i;
        }
    }
    return count;
}

/* Adds the chart of a group, unless an earlier quantity of the group has done so. */
static void draw_group(struct composer *composer, size_t index)
{
    struct plot_data *data = &composer->data;
    const struct quantity *quantities = data->selection.quantities;
    const struct quantity *first = &quantities[index];
    size_t sharers[RUNS_MAX];
    size_t count = list_sharers(&data->selection, index, sharers);
    struct panel *panel = NULL;
    for (size_t colour = 0; colour < count; colour++) {
        size_t i = sharers[colour];
        if (!is_drawn(composer, i)) {
            continue;
        }
        if (i < index) {
            return;
        }
        panel = panel
                    ? panel
                    : picture_add_panel(composer->picture, label_of(first->chart), first->measure);
        panel_add_line(panel, label_of(quantities[i].label), colour, &data->histories[0].series[i]);
    }
    if (panel && panel->line_count == 1) {
        panel->title = first->title;
        panel->lines[0].label = label_of("");
    }
}

static void draw_overlay(struct composer *composer, size_t index)
{
    struct plot_data *data = &composer->data;
    const struct quantity *quantity = &data->selection.quantities[index];
    struct panel *panel = picture_add_panel(composer->picture, quantity->title, quantity->measure);
    for (size_t run = 0; run < data->list.count; run++) {
        panel_add_line(panel, label_of(""), run, &data->histories[run].series[index]);
    }
}

static void draw_quantity(struct composer *composer, size_t index)
{
    const struct quantity *quantity = &composer->data.selection.quantities[index];
    const struct many_runs *runs = &composer->data.quantities[index].runs;
    /* The instances of a metric share a chart even where a group's quantities do not. */
    bool shares =
        composer->shares_charts || (quantity->column->instance && composer->data.list.count == 1);
    if (composer->data.has_many) {
        many_runs_draw_spread(runs, quantity, composer->picture);
        if (quantity->mapped) {
            many_runs_draw_heat(runs, quantity, composer->picture, composer->medium->heat_columns);
        }
    } else if (shares && quantity->chart) {
        draw_group(composer, index);
    } else {
        draw_overlay(composer, index);
    }
}

static double size_of(const struct plot_data *data, const struct column *column)
{
    for (size_t i = 0; i < data->selection.count; i++) {
        if (data->selection.quantities[i].column == column) {
            return data->quantities[i].size;
        }
    }
    return 0;
}

static bool waited_for_storage(const struct run_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct activity *activity = &list->runs[i]->facts.activity;
        if (activity->storage_wait_ns > activity->awake_ns / MUCH_WAIT_DIVISOR + MUCH_WAIT_NS) {
            return true;
        }
    }
    return false;
}

/* Whether a chart is shown unfolded: CPU and memory, heavy or slow I/O, and a device's main
 * figures. */
static bool matters(const struct composer *composer, size_t index)
{
    const struct plot_data *data = &composer->data;
    const struct quantity *quantity = &data->selection.quantities[index];
    const struct column *column = quantity->column;
    if (composer->request->metrics || quantity->leads ||
        strcmp(column->name, COLUMN_NODE_ENERGY) == 0) {
        return true;
    }
    if (column->instance) {
        return column->kind == KIND_GAUGE && data->quantities[index].size > 0;
    }
    bool is_io = column == &metrics[METRIC_READ_CHARS] || column == &metrics[METRIC_WRITTEN_CHARS];
    double bytes =
        size_of(data, &metrics[METRIC_READ_CHARS]) + size_of(data, &metrics[METRIC_WRITTEN_CHARS]);
    double seconds = composer->picture->end - composer->picture->start;
    bool is_storage =
        column == &metrics[METRIC_READ_BYTES] || column == &metrics[METRIC_WRITTEN_BYTES];
    return (is_io && bytes > fmax(MUCH_IO_BYTES, MUCH_IO_BYTES_PER_S * seconds)) ||
           ((is_io || is_storage) && waited_for_storage(&data->list));
}

/* Ranks share their node's limit, so it says nothing about the memory of one. */
static void draw_memory_limit(struct composer *composer, struct panel *panel, const char *label)
{
    const struct run_list *list = &composer->data.list;
    const struct facts *facts = &list->runs[0]->facts;
    struct picture *picture = composer->picture;
    double limit = (double)facts->allocation.memory_bytes;
    if (list->count > 1 || facts->is_rank || limit == 0 || panel->line_count == 0) {
        return;
    }
    if (limit > LIMIT_TIMES_PEAK * panel->peak || !composer->shares_charts ||
        panel->lines[panel->line_count - 1].colour >= RUNS_MAX - 1) {
        picture_add_caption(picture,
                            label_printf("The memory limit is %s.", human_bytes(limit).text));
        return;
    }
    if (panel->line_count == 1) {
        panel->lines[0].label = label_of(label);
    }
    struct series series = {.limit = 8};
    series_add(&series, (struct span){picture->start, picture->end, limit, (float)limit,
                                      .high = (float)limit});
    panel_add_line(panel, label_of("limit"), RUNS_MAX - 1, &series);
}

/* The stack of a lone program would only repeat the charts above it. */
static void draw_programs(struct composer *composer)
{
    struct plot_data *data = &composer->data;
    size_t least = data->selection.programs_named ? 1 : 2;
    if (data->stacks.programs.count >= least) {
        program_stacks_draw(&data->stacks, composer->picture, composer->medium->heat_columns,
                            data->list.count > 1);
    }
    if (data->timeline.steps.count >= least) {
        step_timeline_draw(&data->timeline, composer->picture, &data->stacks);
    }
}

static void draw_panels(struct composer *composer)
{
    struct plot_data *data = &composer->data;
    for (size_t i = 0; i < data->selection.count; i++) {
        const struct quantity *quantity = &data->selection.quantities[i];
        const struct quantity_data *found = &data->quantities[i];
        if (!found->has_values && composer->request->metrics &&
            (quantity->named || found->reason.text[0])) {
            log_warning("%s has no values to draw%s%s", label_of(quantity->column->name).text,
                        found->reason.text[0] ? ": " : "", found->reason.text);
        }
        if (!is_drawn(composer, i)) {
            continue;
        }
        size_t first = composer->picture->panel_count;
        draw_quantity(composer, i);
        if (quantity->column == &metrics[METRIC_RSS_BYTES] &&
            first < composer->picture->panel_count) {
            draw_memory_limit(composer, &composer->picture->panels[first], quantity->label);
        }
        for (; first < composer->picture->panel_count; first++) {
            composer->picture->panels[first].is_minor = !matters(composer, i);
        }
        if (quantity->column == &metrics[METRIC_PEAK_RSS_BYTES]) {
            picture_add_caption(composer->picture,
                                label_of("The peak of a process that ended between samples shows "
                                         "only at the job's exit."));
        }
    }
    draw_programs(composer);
    wait_map_draw(&data->waits, composer->picture, composer->medium);
}

/* Merges spans that are finer than a column. Returns whether any line got a visible band. */
static bool thin_lines(struct picture *picture, size_t columns)
{
    double resolution = columns ? (picture->end - picture->start) / (double)columns : 0;
    bool banded = false;
    for (size_t i = 0; i < picture->panel_count; i++) {
        struct panel *panel = &picture->panels[i];
        for (struct line *line = panel->lines;
             !panel->is_stacked && line < panel->lines + panel->line_count; line++) {
            series_thin(&line->series, resolution);
            for (size_t span = 0; span < line->series.count; span++) {
                const struct span *drawn = &line->series.spans[span];
                banded |= drawn->high - drawn->low > panel->peak / 10;
            }
        }
    }
    return banded;
}

static bool is_inexact_like(const struct composer *composer, size_t index,
                            const struct quantity_data *like)
{
    const struct quantity_data *found = &composer->data.quantities[index];
    return is_drawn(composer, index) && found->certainty == like->certainty &&
           strcmp(found->inexact_reason.text, like->inexact_reason.text) == 0;
}

/* Writes one caption for each reason why totals are inexact, naming the metrics that it affects. */
static void write_quality_captions(const struct composer *composer)
{
    const struct plot_data *data = &composer->data;
    for (size_t i = 0; i < data->selection.count; i++) {
        const struct quantity_data *found = &data->quantities[i];
        size_t first = 0;
        while (first < i && !is_inexact_like(composer, first, found)) {
            first++;
        }
        if (found->certainty == CERTAINTY_EXACT || first < i || !is_drawn(composer, i)) {
            continue;
        }
        struct text names = {0};
        for (size_t k = i; k < data->selection.count; k++) {
            if (is_inexact_like(composer, k, found)) {
                text_printf(&names, "%s%s", k > i ? ", " : "",
                            data->selection.quantities[k].column->name);
            }
        }
        picture_add_caption(
            composer->picture,
            label_printf("%s for %s: %s.",
                         found->certainty == CERTAINTY_ESTIMATE ? "Estimate" : "Lower bound",
                         label_fit(label_of(text_string(&names)).text, NAMES_COLUMNS).text,
                         found->inexact_reason.text));
        text_free(&names);
    }
}

static void write_captions(const struct composer *composer, bool banded)
{
    const struct plot_data *data = &composer->data;
    struct picture *picture = composer->picture;
    const char *noun = data->list.are_ranks ? "rank" : "run";
    if (data->has_many) {
        picture_add_caption(picture, label_printf("Lines are the mean of the %ss still running; "
                                                  "bands reach the lowest and highest.",
                                                  noun));
    } else if (banded) {
        picture_add_caption(picture, label_of("Where samples are too dense to draw, lines are "
                                              "their mean and bands their range."));
    }
    if (data->has_many && data->list.count > composer->medium->heat_rows) {
        picture_add_caption(picture, label_printf("A heat map's row shows whichever of its %ss "
                                                  "stands out; for memory, the highest.",
                                                  noun));
    }
    size_t left_out = 0;
    size_t pauses = 0;
    for (const struct lane *lane = picture->lanes; lane < picture->lanes + RUNS_MAX; lane++) {
        const struct annotations *annotations = &lane->annotations;
        left_out += annotations->phases.left_out + annotations->pauses.left_out +
                    annotations->signals.left_out;
        pauses += annotations->pauses.count;
    }
    if (pauses > 0) {
        picture_add_caption(picture, label_of("While sampling was paused, rates are the mean over "
                                              "the pause and levels are unknown."));
    }
    if (left_out > 0) {
        picture_add_caption(picture, label_printf("%zu closely spaced marks, pauses or signals are "
                                                  "not shown.",
                                                  left_out));
    }
    if (data->lacks_events && data->stacks.layer_count > 0) {
        picture_add_caption(picture, label_of("The file lacks some events, so programs are missing "
                                              "from their charts; a .jsonl recording holds more."));
    }
    write_quality_captions(composer);
    if (data->selection.left_out.text[0]) {
        picture_add_caption(picture,
                            label_printf("For more: --metrics %s", data->selection.left_out.text));
    }
}

static void add_count(struct text *text, uint64_t count, const char *what)
{
    if (count > 0) {
        text_printf(text, ", %" PRIu64 " %s", count, what);
    }
}

/* "; 2 ranks failed (rank 1, rank 4), 1 rank incomplete" */
static void add_troubles(struct text *text, const struct plot_data *data)
{
    const struct run_list *list = &data->list;
    static const char *const states[] = {"failed", "incomplete", "without samples", "unreadable"};
    size_t counts[] = {0, 0, data->empty_runs, data->unreadable_runs};
    struct text failed = {0};
    for (size_t i = 0; i < list->count; i++) {
        if (ending_is_failure(&list->runs[i]->ending) && counts[0]++ < FAILED_NAMED_MAX) {
            text_printf(&failed, "%s%s", counts[0] > 1 ? ", " : "",
                        label_fit(run_list_name(list, i).text, FAILED_NAME_COLUMNS).text);
        }
        counts[1] += !list->runs[i]->ending.is_complete;
    }
    const char *separator = "; ";
    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
        if (counts[i] > 0) {
            text_printf(text, "%s%zu %s%s %s", separator, counts[i],
                        list->are_ranks ? "rank" : "run", plural(counts[i]), states[i]);
            separator = ", ";
        }
        /* A launcher ends every rank when one fails, so the lowest of many mean nothing. */
        if (i == 0 && counts[i] > 0 && (!list->are_ranks || counts[i] <= FAILED_NAMED_MAX)) {
            text_printf(text, " (%s%s)", failed.data,
                        counts[i] > FAILED_NAMED_MAX ? " and more" : "");
        }
    }
    text_free(&failed);
}

static void write_titles(const struct composer *composer)
{
    const struct plot_data *data = &composer->data;
    const struct run_list *list = &data->list;
    struct picture *picture = composer->picture;
    picture->title = list->one_command || list->are_ranks ? label_of(list->runs[0]->command)
                     : list->are_steps && list->runs[0]->job.id
                         ? label_printf("Job %s", list->runs[0]->job.id)
                         : label_printf("%zu runs", list->loaded->set.job_count > RUNS_MAX
                                                        ? list->loaded->set.job_count
                                                        : list->count);

    struct text text = {0};
    uint64_t size = list->runs[0]->job.size;
    if (size != VALUE_UNKNOWN && size > list->count && list->loaded->set.launch_count == 1 &&
        list->loaded->set.launches->is_of_ranks) {
        text_printf(&text, "%zu of %" PRIu64 " ranks, ", list->count, size);
    } else if (list->are_ranks || (list->one_command && list->count > 1)) {
        text_printf(&text, "%zu %s, ", list->count, list->are_ranks ? "ranks" : "runs");
    }
    text_add(&text, human_duration((picture->end - picture->start) * 1e9).text);
    if (picture->start > 0) {
        text_printf(&text, " from %s on", human_duration(picture->start * 1e9).text);
    }
    add_count(&text, data->samples, data->samples == 1 ? "sample" : "samples");
    add_count(&text, data->missed, "missed");
    add_count(&text, data->dropped, "dropped");
    if (list->count > 1 || data->unreadable_runs > 0) {
        add_troubles(&text, data);
    } else {
        text_add(&text, "; ");
        ending_print(&text, &list->runs[0]->ending);
    }
    picture->subtitle = label_of(text_string(&text));
    text_free(&text);
}

static void warn_of_missing_events(const struct composer *composer)
{
    const struct plot_data *data = &composer->data;
    if (data->selection.waits_named && data->waits.rows.count == 0) {
        log_warning(data->list.count > 1 ? "waits are drawn for one recording at a time"
                                         : "there are no waits: record with timem --waits");
    }
    if (data->selection.programs_named && data->stacks.programs.count == 0) {
        log_warning(data->list.count > 1 && !data->list.are_ranks
                        ? "programs are drawn for one job at a time"
                        : "there are no programs: record with timem --programs or --commands");
    }
    if (data->selection.flame_named && composer->picture->flame.total_ns == 0) {
        log_warning(composer->medium->draws_flame
                        ? "there are no stacks for a flame graph: record with timem --profile"
                        : "the flame graph needs -o FILE.html");
    }
}

static void explain_empty(const struct composer *composer)
{
    const struct report_request *request = composer->request;
    if (composer->data.samples > 0 || composer->data.unreadable_runs > 0) {
        log_error("nothing to plot");
    } else if (request->window.from || request->window.to) {
        log_error("nothing to plot: there are no samples in that window");
    } else if (request->input_count == 1 && !composer->data.list.runs[0]->ending.is_complete) {
        log_error("nothing to plot: %s has no samples yet, or timem was killed before it wrote any",
                  input_name(request->inputs));
    } else {
        log_error("nothing to plot: %s has no samples, as with -b 0 or sampling turned off. "
                  "'timem-report summary' shows the totals",
                  request->input_count == 1 ? input_name(request->inputs) : "the input");
    }
}

static bool compose(struct composer *composer, const struct loaded *loaded)
{
    struct picture *picture = composer->picture;
    if (!plot_data_read(&composer->data, picture, loaded, composer->medium)) {
        return false;
    }
    if (picture->is_by_date) {
        return true;
    }
    composer->shares_charts = composer->medium->shares_charts && composer->data.list.count == 1;
    if (composer->data.samples > 0) {
        draw_panels(composer);
    }
    warn_of_missing_events(composer);
    const struct report_request *request = composer->request;
    bool may_be_empty = composer->medium->has_verdict && !request->metrics &&
                        !request->window.from && !request->window.to &&
                        composer->data.unreadable_runs < request->input_count;
    if (picture->panel_count == 0 && picture->flame.total_ns == 0 && !may_be_empty &&
        !composer->data.has_too_many_jobs) {
        explain_empty(composer);
        return false;
    }
    write_titles(composer);
    write_captions(composer, thin_lines(picture, composer->medium->columns));
    return true;
}

bool compose_picture(struct picture *picture, const struct loaded *loaded,
                     const struct medium *medium, bool *is_unreadable)
{
    struct composer composer = {.picture = picture, .medium = medium, .request = loaded->request};
    composer.data.is_unreadable = is_unreadable;
    bool done = compose(&composer, loaded);
    plot_data_free(&composer.data);
    return done;
}
