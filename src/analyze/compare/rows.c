#include "rows.h"

#include "timem/base/array.h"
#include "timem/report/column_labels.h"
#include "timem/report/gpu_facts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The run that is being taken in. */
struct gatherer {
    struct rows *rows;
    struct side *sides;
    enum side_id side;
    size_t trial;
    struct run_view view;
    bool failed;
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
    if (!values || !ARRAY_RESERVE(rows->items, rows->capacity, rows->count + 1)) {
        free(values);
        gatherer->failed = true;
        return NULL;
    }
    for (size_t i = 0; i < base_count + new_count; i++) {
        values[i] = NAN;
    }
    struct row *row = &rows->items[rows->count++];
    *row = (struct row){.column = column,
                        .label = column_label_of(&column).text,
                        .repeats = {{values, base_count}, {values + base_count, new_count}}};
    return row;
}

static struct row *set_value(struct gatherer *gatherer, struct column column, long double value,
                             struct quality quality)
{
    struct row *row = rows_find(gatherer->rows, column.name, strlen(column.name));
    row = row ? row : add_row(gatherer, column);
    if (!row) {
        return NULL;
    }
    if (!column_is_alike(&row->column, &column)) {
        value = NAN;
        quality = (struct quality){.certainty = CERTAINTY_UNKNOWN,
                                   .gaps = "the two runs give it different units or kinds"};
        if (gatherer->trial == 0) {
            log_warning("%s is not compared: %s", column.name, quality.gaps);
        }
    }
    row->repeats[gatherer->side].values[gatherer->trial] = value;
    row->quality[gatherer->side] = quality_worse(row->quality[gatherer->side], quality);
    return row;
}

static void set_total(struct gatherer *gatherer, struct column column, uint64_t total,
                      struct quality quality)
{
    set_value(gatherer, column, total == VALUE_UNKNOWN ? NAN : (long double)total, quality);
}

/* Over all of a run's GPUs, whose number may differ between the sides. */
static void add_gpus(struct gatherer *gatherer)
{
    static const enum gpu_figure figures[] = {GPU_JOB_NS, GPU_BUSY_NS, GPU_MEMORY, GPU_ENERGY};
    const struct side *side = &gatherer->sides[gatherer->side];
    const struct run_view *view = &gatherer->view;
    for (size_t i = 0; json_get(reader_header(side->reader), "gpus") && i < ARRAY_LENGTH(figures);
         i++) {
        const struct column *each = &gpu_columns[figures[i]];
        struct quality quality;
        uint64_t total = gpu_figure_total(view, &view->totals, figures[i], &quality);
        /* Each rank may call its own GPU gpu0, and the merged column adds those up. */
        if (figures[i] == GPU_MEMORY && side->ranks > 0 && total != VALUE_UNKNOWN) {
            total = side->trials[gatherer->trial].gpu_memory_bytes;
        }
        set_total(gatherer,
                  (struct column){.name = each->metric, .unit = each->unit, .kind = each->kind},
                  total, quality);
    }
}

static void add_trial(struct gatherer *gatherer)
{
    const struct run_view *view = &gatherer->view;
    for (size_t id = 0; id < layout_count(&view->layout); id++) {
        if (id == METRIC_USER_NS) {
            set_total(gatherer, (struct column){.name = "cpu_ns", .unit = UNIT_NS},
                      sample_cpu_ns(&view->totals), run_view_cpu_quality(view));
        }
        if (view->layout.has[id]) {
            set_total(gatherer, *layout_column(&view->layout, id), view->totals.values[id],
                      view->quality[id]);
        }
    }
    add_gpus(gatherer);
    struct figure figures[FIGURES_MAX];
    size_t count = figures_derive(figures, &view->totals, view);
    for (const struct figure *figure = figures; figure < figures + count; figure++) {
        struct row *row =
            set_value(gatherer, (struct column){.name = figure->name, .unit = UNIT_COUNT},
                      figure->value, figure->quality);
        if (row) {
            row->label = figure->label;
            row->is_figure = true;
            row->form = figure->form;
        }
    }
}

static void settle(struct row *row, enum side_id side)
{
    struct repeats repeats = row->repeats[side];
    size_t known = 0;
    for (size_t i = 0; i < repeats.count; i++) {
        known += !isnan(repeats.values[i]);
    }
    if (known == repeats.count) {
        repeats_sort(repeats);
        row->values[side] = repeats_median(repeats);
        return;
    }
    row->values[side] = NAN;
    row->quality[side].certainty = CERTAINTY_UNKNOWN;
    if (known > 0) {
        row->quality[side].gaps = "only some of its runs have one";
    }
}

bool rows_gather(struct rows *rows, struct side sides[SIDES])
{
    struct gatherer gatherer = {.rows = rows, .sides = sides};
    for (; gatherer.side < SIDES; gatherer.side++) {
        struct side *side = &sides[gatherer.side];
        for (gatherer.trial = 0; gatherer.trial < side->count; gatherer.trial++) {
            if (!side_view_trial(side, gatherer.trial, &gatherer.view)) {
                return false;
            }
            add_trial(&gatherer);
        }
    }
    for (size_t i = 0; i < rows->count; i++) {
        settle(&rows->items[i], BASE);
        settle(&rows->items[i], NEW);
    }
    return !gatherer.failed;
}

void rows_free(struct rows *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        free(rows->items[i].repeats[BASE].values);
    }
    free(rows->items);
}

bool row_is_inexact(const struct row *row, enum side_id side)
{
    return *quality_sign(row->quality[side]) != '\0';
}

double row_change(const struct row *row)
{
    return percent_change(row->values[BASE], row->values[NEW]);
}

struct human row_human(const struct row *row, long double value)
{
    return row->is_figure ? figure_human(row->form, (double)value)
                          : column_human(&row->column, (double)value);
}
