/* Phases as JSON and as a table. */
#include "phases.h"

#include "timem/base/table.h"
#include "timem/base/wording.h"
#include "timem/report/column_labels.h"
#include "timem/report/figures.h"
#include "timem/report/gpu_facts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROWS_MAX 12
#define NAME_WIDTH_MAX 31
#define ADDED_PER_TABLE 4

/* Of the columns that sources add; a node's GPUs can bring a hundred. */
#define ADDED_SHOWN_MAX 12

cJSON *phases_create(const struct phases *phases, const struct run_view *view)
{
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < phases->count; i++) {
        const struct phase *phase = &phases->list[i];
        cJSON *item = json_append(list, cJSON_CreateObject());
        json_set(item, "name", json_text(phase->name));
        json_set(item, "marks", json_u64(phase->marks));
        json_set(item, "from_ns", json_u64(phase->from_ns));
        json_set(item, "to_ns", json_u64(phase->to_ns));
        json_set(item, "cpu_ns", json_u64(sample_cpu_ns(&phase->totals)));
        json_set(item, "peak_memory_bytes", json_u64(figure_peak_memory(&phase->totals)));
        cJSON *own = summary_create(phases->layout, &phase->totals);
        json_set(item, "totals", cJSON_DetachItemFromObjectCaseSensitive(own, "totals"));
        cJSON_Delete(own);
        json_set(item, "derived", figures_create(&phase->totals, view));
    }
    return list;
}

static void add_name(struct table *table, const struct phase *phase)
{
    struct text name = {0};
    wording_add_short(&name,
                      phase->name    ? phase->name
                      : phase->marks ? "(others)"
                                     : "(start)",
                      NAME_WIDTH_MAX);
    if (phase->marks > 1) {
        text_printf(&name, " (%" PRIu64 "x)", phase->marks);
    }
    table_cell(table, "%s", text_string(&name));
    table->failed |= name.failed;
    text_free(&name);
}

/* A phase's share of a total is as rough as the total. */
static void add_total(struct table *table, const struct phase *phase, const struct run_view *view,
                      size_t index)
{
    uint64_t total = phase->totals.values[index];
    const struct column *column = layout_column(&view->layout, index);
    table_cell(table, "%s%s",
               quality_sign(quality_decode(view->summary, column->name, total != VALUE_UNKNOWN)),
               column_human(column, figure_real(total)).text);
}

static void add_usage(struct table *table, const struct phase *phase, const struct run_view *view)
{
    double wall_ns = figure_real(phase->totals.values[METRIC_T_NS]);
    double cpu_ns = figure_real(sample_cpu_ns(&phase->totals));
    const char *cpu_sign = cpu_ns >= 0 ? quality_sign(run_view_cpu_quality(view)) : "";
    uint64_t memory = figure_peak_memory(&phase->totals);
    add_name(table, phase);
    table_cell(table, "%s", phase->marks > 1 ? "" : human_duration((double)phase->from_ns).text);
    add_total(table, phase, view, METRIC_T_NS);
    table_cell(table, "%s%s", cpu_sign, human_duration(cpu_ns).text);
    table_cell(table, "%s",
               wall_ns > 0 ? figure_human(FIGURE_RATIO, cpu_ns / wall_ns).text : "n/a");
    add_total(table, phase, view,
              memory == phase->totals.values[METRIC_RSS_BYTES]   ? METRIC_RSS_BYTES
              : memory == phase->totals.values[METRIC_PSS_BYTES] ? METRIC_PSS_BYTES
                                                                 : METRIC_PEAK_RSS_BYTES);
    add_total(table, phase, view, METRIC_READ_CHARS);
    add_total(table, phase, view, METRIC_WRITTEN_CHARS);
}

static void print_usage(struct text *out, const struct phase *const *rows, size_t count,
                        const struct run_view *view)
{
    static const char *const headings[] = {"Phase", "From",   "Time", "CPU",
                                           "CPUs",  "Memory", "Read", "Written"};
    struct table table = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        table_column(&table, headings[i], i ? ALIGN_RIGHT : ALIGN_LEFT);
    }
    for (size_t i = 0; i < count; i++) {
        add_usage(&table, rows[i], view);
    }
    table_print(out, &table);
}

/* A few columns to a table, so that it fits a screen. The last counter's table has the ratio. */
static void print_added(struct text *out, const struct phase *const *rows, size_t count,
                        const struct run_view *view, const size_t *first, const size_t *end)
{
    struct figure figures[FIGURES_MAX];
    struct table table = {0};
    bool has_ipc = end[-1] + 1 == METRIC_COUNT + layout_event_count(&view->layout) &&
                   figures_derive(figures, &view->totals, view) > 0 &&
                   figures[0].form == FIGURE_RATIO;
    table_column(&table, "Phase", ALIGN_LEFT);
    for (const size_t *i = first; i < end; i++) {
        table_column(&table, column_label_of(layout_column(&view->layout, *i)).text, ALIGN_RIGHT);
    }
    if (has_ipc) {
        table_column(&table, "IPC", ALIGN_RIGHT);
    }
    for (size_t row = 0; row < count; row++) {
        add_name(&table, rows[row]);
        for (const size_t *i = first; i < end; i++) {
            add_total(&table, rows[row], view, *i);
        }
        if (has_ipc && figures_derive(figures, &rows[row]->totals, view) > 0 &&
            figures[0].form == FIGURE_RATIO) {
            table_cell(&table, "%s%.2f", quality_sign(figures[0].quality), figures[0].value);
        }
        table_end_row(&table);
    }
    text_add(out, "\n");
    table_print(out, &table);
}

static void add_gpu_cells(struct table *table, const struct phase *phase,
                          const struct run_view *view, enum gpu_figure work, enum gpu_figure memory)
{
    /* The figures lag by a period, except at the two ends of the run. */
    uint64_t wall_ns = phase->totals.values[METRIC_T_NS];
    bool is_last = view->ending.is_complete && !view->is_window &&
                   phase->to_ns == view->totals.values[METRIC_T_NS];
    double seconds = (figure_real(wall_ns) + (is_last ? (double)DEVICE_PERIOD_NS : 0) -
                      (double)u64_excess(DEVICE_PERIOD_NS, phase->from_ns)) /
                     1e9;
    double gpus = cJSON_GetArraySize(json_get(view->header, "gpus"));
    double busy = figure_real(gpu_figure_total(view, &phase->totals, work, NULL)) / 1e9 / seconds;
    double watts =
        figure_real(gpu_figure_total(view, &phase->totals, GPU_ENERGY, NULL)) / 1e6 / seconds;
    /* A device is read too seldom to tell anything of a shorter phase. */
    bool is_long = wall_ns / u64_max(phase->marks, 1) >= 2 * DEVICE_PERIOD_NS;
    table_cell(table, is_long && busy >= 0 ? "~%.2f" : "n/a", busy < gpus ? busy : gpus);
    table_cell(table, "%s",
               human_bytes(figure_real(gpu_figure_total(view, &phase->totals, memory, NULL))).text);
    table_cell(table, is_long && watts >= 0 ? "~%.0f W" : "n/a", watts);
}

/* The job's own figures or, if those are not known, the devices'. */
static void print_gpus(struct text *out, const struct phase *const *rows, size_t count,
                       const struct run_view *view)
{
    if (cJSON_GetArraySize(json_get(view->header, "gpus")) == 0) {
        return;
    }
    bool is_own = gpu_figure_total(view, &view->totals, GPU_JOB_NS, NULL) != VALUE_UNKNOWN;
    struct table table = {0};
    table_column(&table, "Phase", ALIGN_LEFT);
    table_column(&table, is_own ? "GPUs busy" : "GPUs busy, anyone's", ALIGN_RIGHT);
    table_column(&table, "GPU memory", ALIGN_RIGHT);
    table_column(&table, "GPU power", ALIGN_RIGHT);
    for (size_t row = 0; row < count; row++) {
        add_name(&table, rows[row]);
        add_gpu_cells(&table, rows[row], view, is_own ? GPU_JOB_NS : GPU_BUSY_NS,
                      is_own ? GPU_MEMORY : GPU_DEVICE_MEMORY);
    }
    text_add(out, "\n");
    table_print(out, &table);
}

static int longest_first(const void *a, const void *b)
{
    const struct phase *x = *(const struct phase *const *)a;
    const struct phase *y = *(const struct phase *const *)b;
    uint64_t x_ns = x->totals.values[METRIC_T_NS];
    uint64_t y_ns = y->totals.values[METRIC_T_NS];
    return x_ns != y_ns ? (x_ns < y_ns) - (x_ns > y_ns)
                        : (x->from_ns > y->from_ns) - (x->from_ns < y->from_ns);
}

/* Too many phases for a screen are summed by name. */
static size_t choose_rows(const struct phases *phases, const struct phase **rows)
{
    size_t count = 0;
    for (; count < phases->count && (phases->count <= ROWS_MAX || phases->list[count].marks == 0);
         count++) {
        rows[count] = &phases->list[count];
    }
    for (size_t i = 0; phases->count > ROWS_MAX && i <= phases->by_name.count; i++) {
        rows[count] =
            i < phases->by_name.count ? phases->by_name.entries[i]->data : &phases->unlisted;
        count += rows[count]->marks > 0;
    }
    if (count > ROWS_MAX) {
        qsort(rows, count, sizeof *rows, longest_first);
    }
    return count;
}

void phases_print(struct text *out, const struct phases *phases, const struct run_view *view,
                  bool all)
{
    const struct phase *rows[PHASES_LISTED_MAX + 3];
    size_t count = choose_rows(phases, rows);
    size_t shown = u64_min(count, ROWS_MAX);
    if (count == 0) {
        return;
    }
    print_usage(out, rows, shown, view);
    if (shown < count) {
        text_printf(out, "These are the longest %zu of %zu; --json has more.\n", shown, count);
    }
    print_gpus(out, rows, shown, view);
    size_t columns[LAYOUT_ADDED_MAX] = {0};
    size_t column_count = 0;
    size_t events_end = 0;
    for (size_t i = METRIC_COUNT; i < layout_count(&view->layout); i++) {
        if (all ||
            column_matters(layout_column(&view->layout, i), figure_real(view->totals.values[i]),
                           figure_real(view->totals.values[METRIC_T_NS]))) {
            columns[column_count++] = i;
            events_end += i < METRIC_COUNT + layout_event_count(&view->layout);
        }
    }
    size_t shown_end = u64_min(column_count, events_end + ADDED_SHOWN_MAX);
    for (size_t first = 0, end; first < shown_end; first = end) {
        end = u64_min(first + ADDED_PER_TABLE, first < events_end ? events_end : shown_end);
        print_added(out, rows, shown, view, columns + first, columns + end);
    }
    size_t left_out = column_count - shown_end;
    if (left_out > 0) {
        text_printf(out, "--json has %zu more column%s.\n", left_out, plural(left_out));
    }
}
