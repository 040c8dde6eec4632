/* The tables of what a run used from each mark to the next. */
#include "parts.h"

#include "timem/base/array.h"
#include "timem/fold/fold.h"
#include "timem/job/gpu_facts.h"
#include "timem/report/column_labels.h"
#include "timem/report/figures.h"

#include <inttypes.h>
#include <stdlib.h>

#define COLUMNS_PER_TABLE 4

/* Of the columns that sources add, only so many are main: a node's GPUs can bring a hundred. */
#define MAIN_COLUMNS_MAX 12

struct phase {
    const char *name; /* NULL before the first mark, and for a sum of different names */
    uint64_t marks;
    uint64_t from_ns;
    uint64_t to_ns;
    struct sample totals;
};

struct phase_rows {
    const struct run_view *view;
    const cJSON **items;
    size_t count;
    size_t main_count;
};

/* Starts the row with the phase's name. */
static void begin_row(struct table *table, const struct phase_rows *rows, size_t row,
                      struct phase *phase)
{
    const cJSON *item = rows->items[row];
    phase->name = json_get_text(item, "name");
    phase->marks = json_get_u64(item, "marks");
    phase->from_ns = json_get_u64(item, "from_ns");
    phase->to_ns = json_get_u64(item, "to_ns");
    summary_get_totals(item, &rows->view->layout, &phase->totals);
    table->row_kind = row < rows->main_count ? ROW_MAIN : ROW_MINOR;
    const char *name = phase->name ? phase->name : phase->marks ? "(others)" : "(start)";
    if (phase->marks > 1) {
        table_cell(table, "%s (%" PRIu64 "x)", name, phase->marks);
    } else {
        table_cell(table, "%s", name);
    }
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

static void add_usage_table(struct document *document, const struct phase_rows *rows)
{
    static const char *const headings[] = {"Phase", "From",   "Time", "CPU",
                                           "CPUs",  "Memory", "Read", "Written"};
    struct table table = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        table_column(&table, headings[i], i ? ALIGN_RIGHT : ALIGN_NAME);
    }
    for (size_t row = 0; row < rows->count; row++) {
        struct phase phase;
        begin_row(&table, rows, row, &phase);
        add_usage(&table, &phase, rows->view);
    }
    if (rows->main_count < rows->count) {
        table_note(&table, "The longest phases come first.");
    }
    document_table(document, &table);
}

/* The table that has the last counter also has the instructions per cycle. */
static void add_column_table(struct document *document, const struct phase_rows *rows,
                             const size_t *first, const size_t *end)
{
    const struct run_view *view = rows->view;
    struct figure figures[FIGURES_MAX];
    struct table table = {0};
    bool has_ipc = end[-1] + 1 == METRIC_COUNT + layout_event_count(&view->layout) &&
                   figures_derive(figures, &view->totals, view) > 0 &&
                   figures[0].form == FIGURE_RATIO;
    table_column(&table, "Phase", ALIGN_NAME);
    for (const size_t *i = first; i < end; i++) {
        table_column(&table, column_label_of(layout_column(&view->layout, *i)).text, ALIGN_RIGHT);
    }
    if (has_ipc) {
        table_column(&table, "IPC", ALIGN_RIGHT);
    }
    for (size_t row = 0; row < rows->count; row++) {
        struct phase phase;
        begin_row(&table, rows, row, &phase);
        for (const size_t *i = first; i < end; i++) {
            add_total(&table, &phase, view, *i);
        }
        if (has_ipc && figures_derive(figures, &phase.totals, view) > 0 &&
            figures[0].form == FIGURE_RATIO) {
            table_cell(&table, "%s%.2f", quality_sign(figures[0].quality), figures[0].value);
        }
        table_end_row(&table);
    }
    document_table(document, &table);
}

static void add_column_tables(struct document *document, const struct phase_rows *rows, bool all)
{
    const struct run_view *view = rows->view;
    size_t columns[LAYOUT_ADDED_MAX] = {0};
    size_t count = 0;
    size_t events_end = 0;
    for (size_t i = METRIC_COUNT; i < layout_count(&view->layout); i++) {
        if (all ||
            column_matters(layout_column(&view->layout, i), figure_real(view->totals.values[i]),
                           figure_real(view->totals.values[METRIC_T_NS]))) {
            columns[count++] = i;
            events_end += i < METRIC_COUNT + layout_event_count(&view->layout);
        }
    }
    size_t shown = all ? count : u64_min(count, events_end + MAIN_COLUMNS_MAX);
    for (size_t first = 0, end; first < shown; first = end) {
        end = u64_min(first + COLUMNS_PER_TABLE, first < events_end ? events_end : shown);
        add_column_table(document, rows, columns + first, columns + end);
    }
    struct table rest = {.omitted = count - shown, .row_noun = "column"};
    document_table(document, &rest);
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
static void add_gpu_table(struct document *document, const struct phase_rows *rows)
{
    const struct run_view *view = rows->view;
    if (cJSON_GetArraySize(json_get(view->header, "gpus")) == 0) {
        return;
    }
    bool is_own = gpu_figure_total(view, &view->totals, GPU_JOB_NS, NULL) != VALUE_UNKNOWN;
    struct table table = {0};
    table_column(&table, "Phase", ALIGN_NAME);
    table_column(&table, is_own ? "GPUs busy" : "GPUs busy (any job)", ALIGN_RIGHT);
    table_column(&table, "GPU memory", ALIGN_RIGHT);
    table_column(&table, "GPU power", ALIGN_RIGHT);
    for (size_t row = 0; row < rows->count; row++) {
        struct phase phase;
        begin_row(&table, rows, row, &phase);
        add_gpu_cells(&table, &phase, view, is_own ? GPU_JOB_NS : GPU_BUSY_NS,
                      is_own ? GPU_MEMORY : GPU_DEVICE_MEMORY);
    }
    document_table(document, &table);
}

static int longest_first(const void *left, const void *right)
{
    const cJSON *a = *(const cJSON *const *)left;
    const cJSON *b = *(const cJSON *const *)right;
    int order = COMPARE(json_get_u64(json_get(b, "totals"), "t_ns"),
                        json_get_u64(json_get(a, "totals"), "t_ns"));
    return order ? order : COMPARE(json_get_u64(a, "from_ns"), json_get_u64(b, "from_ns"));
}

/* Phases that are too many to read one by one are summed by name, unless `all` is set. */
void report_add_phases(struct document *document, const struct run_view *view, bool all)
{
    const cJSON *sums = all ? NULL : json_get(view->summary, "phase_sums");
    const cJSON *list = sums ? sums : json_get(view->summary, "phases");
    if (!cJSON_IsArray(list) || !list->child) {
        return;
    }
    struct phase_rows rows = {.view = view,
                              .items = calloc((size_t)cJSON_GetArraySize(list), sizeof(cJSON *))};
    if (!rows.items) {
        document->failed = true;
        return;
    }
    for (const cJSON *item = list->child; item; item = item->next) {
        rows.items[rows.count++] = item;
    }
    rows.main_count = all ? rows.count : u64_min(rows.count, PHASES_UNSUMMED_MAX);
    if (rows.main_count < rows.count) {
        qsort(rows.items, rows.count, sizeof(cJSON *), longest_first);
    }
    document_start_part(document, PART_TABLES);
    add_usage_table(document, &rows);
    add_gpu_table(document, &rows);
    add_column_tables(document, &rows, all);
    free(rows.items);
}
