/* One run's counters, and the columns that sources add. */
#include "parts.h"

#include "timem/model/devices.h"
#include "timem/report/column_labels.h"
#include "timem/report/figures.h"

#include <math.h>
#include <string.h>

static void begin_table(struct table *table, enum align last)
{
    table_column(table, "", ALIGN_LEFT);
    table_column(table, "", ALIGN_RIGHT);
    table_column(table, "", last);
}

static void add_total(struct table *table, const struct run_view *view, size_t index)
{
    const struct column *column = layout_column(&view->layout, index);
    table_cell(table, "%s", column_label_of(column).text);
    table_cell(table, "%s%s", quality_sign(view->quality[index]),
               column_human(column, figure_real(view->totals.values[index])).text);
}

static void add_counters(struct document *document, const struct run_view *view)
{
    double seconds = figure_real(view->totals.values[METRIC_T_NS]) / 1e9;
    struct table table = {0};
    begin_table(&table, ALIGN_RIGHT);
    size_t end = METRIC_COUNT + layout_event_count(&view->layout);
    for (size_t i = METRIC_COUNT; i < end; i++) {
        double count = figure_real(view->totals.values[i]);
        add_total(&table, view, i);
        table_cell(&table, "%s",
                   count >= 0 && seconds > 0 ? figure_human(FIGURE_PER_SECOND, count / seconds).text
                                             : "");
    }
    struct figure figures[FIGURES_MAX];
    size_t count = figures_derive(figures, &view->totals, view);
    for (const struct figure *figure = figures; figure < figures + count; figure++) {
        if (figure->has_line) {
            continue;
        }
        table_cell(&table, "%s", figure->label);
        table_cell(&table, "%s%s", quality_sign(figure->quality),
                   figure_human(figure->form, figure->value).text);
        table_cell(&table, "%s", figure->quality.certainty == CERTAINTY_EXACT ? "" : "estimate");
    }
    document_table(document, &table);
}

static void print_remarks(struct text *out, const struct run_view *view, size_t index)
{
    const struct column *column = layout_column(&view->layout, index);
    double peak_t_ns = level_peak_ns(view, column);
    double mean = level_mean(view, column);
    if (column->kind != KIND_COUNTER) {
        text_add(out, "peak");
    }
    if (column->kind != KIND_COUNTER && peak_t_ns >= 0) {
        text_printf(out, " %s %s", column->kind == KIND_GAUGE ? "at" : "by",
                    human_duration(peak_t_ns).text);
    }
    if (column->kind == KIND_GAUGE && mean >= 0) {
        text_printf(out, ", mean %s", column_human(column, mean).text);
    }
    double watts = 1e3 * figure_real(view->totals.values[index]) /
                   figure_real(view->totals.values[METRIC_T_NS]);
    bool is_node_energy = strcmp(column->name, COLUMN_NODE_ENERGY) == 0;
    if (is_node_energy && isfinite(watts)) {
        text_printf(out, "mean %.0f W", watts);
    }
    const char *covers = json_get_text(json_get(view->header, "energy"), "covers");
    if (is_node_energy && covers) {
        text_add(out, out->length ? ", the node's (" : "the node's (");
        text_add_printable(out, covers);
        text_add(out, "), not the job's");
    } else if (column->scope != SCOPE_JOB) {
        text_printf(out, "%sthe whole %s's", out->length ? ", " : "", scope_name(column->scope));
    }
}

void report_add_columns(struct document *document, const struct run_view *view, bool all)
{
    add_counters(document, view);
    double wall_ns = figure_real(view->totals.values[METRIC_T_NS]);
    struct table table = {0};
    begin_table(&table, ALIGN_LEFT);
    for (size_t i = METRIC_COUNT + layout_event_count(&view->layout);
         i < layout_count(&view->layout); i++) {
        if (!all && !column_matters(layout_column(&view->layout, i),
                                    figure_real(view->totals.values[i]), wall_ns)) {
            continue;
        }
        struct text remarks = {0};
        if (view->totals.values[i] != VALUE_UNKNOWN) {
            print_remarks(&remarks, view, i);
        }
        add_total(&table, view, i);
        move_to_cell(&table, &remarks);
    }
    document_table(document, &table);
}
