#include "rows.h"

#include "timem/base/array.h"
#include "timem/job/gpu_facts.h"
#include "timem/report/column_labels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The repeat whose figures are being added. */
struct gatherer {
    struct rows *rows;
    const struct side *sides;
    enum side_id side;
    size_t repeat;
};

struct row *rows_find(const struct rows *rows, const char *name, size_t length)
{
    for (size_t i = 0; i < rows->count; i++) {
        const char *own = rows->items[i].column.name;
        if (strlen(own) == length && strncmp(own, name, length) == 0) {
            return &rows->items[i];
        }
    }
    return NULL;
}

static struct row *add_row(struct gatherer *gatherer, struct column column)
{
    struct rows *rows = gatherer->rows;
    size_t base_count = gatherer->sides[BASE].count;
    size_t new_count = gatherer->sides[NEW].count;
    long double *values = calloc(base_count + new_count, sizeof *values);
    ARRAY_RESERVE(rows->items, rows->capacity, rows->count + 1);
    for (size_t i = 0; i < base_count + new_count; i++) {
        values[i] = NAN;
    }
    struct row *row = &rows->items[rows->count++];
    *row = (struct row){.column = column,
                        .label = column_label_of(&column).text,
                        .runs = {{values, base_count}, {values + base_count, new_count}}};
    return row;
}

static struct row *set_value(struct gatherer *gatherer, struct column column, long double value,
                             struct quality quality)
{
    struct row *row = rows_find(gatherer->rows, column.name, strlen(column.name));
    row = row ? row : add_row(gatherer, column);
    if (!column_is_alike(&row->column, &column)) {
        value = NAN;
        quality = (struct quality){.certainty = CERTAINTY_UNKNOWN,
                                   .reason = "the two runs give it different units or kinds"};
        if (gatherer->repeat == 0) {
            log_warning("%s is not compared: %s", column.name, quality.reason);
        }
    }
    row->runs[gatherer->side].values[gatherer->repeat] = value;
    row->quality[gatherer->side] = quality_worse(row->quality[gatherer->side], quality);
    return row;
}

static struct row *set_total(struct gatherer *gatherer, struct column column, uint64_t total,
                             struct quality quality)
{
    return set_value(gatherer, column, total == VALUE_UNKNOWN ? NAN : (long double)total, quality);
}

/* Each figure covers all of a run's GPUs, because the sides may have different numbers of them. */
static void add_gpus(struct gatherer *gatherer, const struct job *job)
{
    static const enum gpu_figure figures[] = {GPU_JOB_NS, GPU_BUSY_NS, GPU_MEMORY, GPU_ENERGY};
    for (size_t i = 0; i < ARRAY_LENGTH(figures); i++) {
        const struct column *each = &gpu_columns[figures[i]];
        struct quality quality;
        uint64_t total = gpu_figure_total(&job->view, &job->view.totals, figures[i], &quality);
        /* Each rank may call its own GPU gpu0, and the merged column adds those up. */
        if (figures[i] == GPU_MEMORY && job->count > 1 && total != VALUE_UNKNOWN) {
            total = job->facts.gpus.most_memory_bytes;
        }
        set_total(gatherer,
                  (struct column){.name = each->metric, .unit = each->unit, .kind = each->kind},
                  total, quality);
    }
}

/* `rss_bytes` is the job's peak, as `summary` shows it. The column's own total would miss a spike
 * between two samples, and would add up ranks' peaks from different times. */
static void add_peak_memory(struct gatherer *gatherer, const struct job *job)
{
    const struct peak *peak = &job->row.peak;
    struct quality quality = job->view.quality[METRIC_RSS_BYTES];
    if (quality.certainty == CERTAINTY_UNKNOWN && peak->bytes != VALUE_UNKNOWN) {
        quality = (struct quality){.certainty = CERTAINTY_LOWER_BOUND,
                                   .reason = "only the largest process's peak is known"};
    }
    struct row *row = set_total(gatherer, metrics[METRIC_RSS_BYTES], peak->bytes, quality);
    row->is_upper_bound[gatherer->side] |= peak->bytes != VALUE_UNKNOWN && !peak->exact;
    row->label = job->row.node_count > 1 ? "Memory, fullest node" : row->label;
}

static void add_repeat(struct gatherer *gatherer, const struct job *job)
{
    const struct run_view *view = &job->view;
    for (size_t id = 0; id < layout_count(&view->layout); id++) {
        if (id == METRIC_USER_NS) {
            set_total(gatherer, (struct column){.name = "cpu_ns", .unit = UNIT_NS},
                      sample_cpu_ns(&view->totals), run_view_cpu_quality(view));
        }
        if (id == METRIC_RSS_BYTES) {
            add_peak_memory(gatherer, job);
        } else if (view->layout.has[id]) {
            set_total(gatherer, *layout_column(&view->layout, id), view->totals.values[id],
                      view->quality[id]);
        }
    }
    if (json_get(gatherer->sides[gatherer->side].worst->job->view.header, "gpus")) {
        add_gpus(gatherer, job);
    }
    struct figure figures[FIGURES_MAX];
    size_t count = figures_derive(figures, &view->totals, view);
    for (const struct figure *figure = figures; figure < figures + count; figure++) {
        struct row *row =
            set_value(gatherer, (struct column){.name = figure->name, .unit = UNIT_COUNT},
                      figure->value, figure->quality);
        row->label = figure->label;
        row->is_figure = true;
        row->form = figure->form;
    }
}

static void find_median(struct row *row, enum side_id side)
{
    struct run_values runs = row->runs[side];
    size_t known = 0;
    for (size_t i = 0; i < runs.count; i++) {
        known += !isnan(runs.values[i]);
    }
    if (known == runs.count) {
        run_values_sort(runs);
        row->medians[side] = run_values_median(runs);
        return;
    }
    row->medians[side] = NAN;
    row->quality[side].certainty = CERTAINTY_UNKNOWN;
    if (known > 0) {
        row->quality[side].reason = "only some of its runs have one";
    }
}

void rows_gather(struct rows *rows, const struct side sides[SIDES])
{
    for (enum side_id side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < sides[side].count; i++) {
            add_repeat(&(struct gatherer){rows, sides, side, i}, sides[side].repeats[i].job);
        }
    }
    for (size_t i = 0; i < rows->count; i++) {
        find_median(&rows->items[i], BASE);
        find_median(&rows->items[i], NEW);
    }
}

void rows_free(struct rows *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        free(rows->items[i].runs[BASE].values);
    }
    free(rows->items);
}

const char *row_sign(const struct row *row, enum side_id side)
{
    const char *sign = quality_sign(row->quality[side]);
    return !row->is_upper_bound[side] ? sign : *sign ? "~" : "<=";
}

bool row_is_inexact(const struct row *row, enum side_id side)
{
    return *quality_sign(row->quality[side]) != '\0';
}

double row_change(const struct row *row)
{
    return percent_change(row->medians[BASE], row->medians[NEW]);
}

struct human row_human(const struct row *row, long double value)
{
    return row->is_figure ? figure_human(row->form, (double)value)
                          : column_human(&row->column, (double)value);
}
