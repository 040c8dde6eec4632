/* A job's figures as tables: how they spread over its ranks, and those that ranks share. */
#include "../caveats.h"
#include "merge.h"

#include "timem/base/table.h"
#include "timem/base/wording.h"
#include "timem/report/column_labels.h"
#include "timem/report/figures.h"
#include "timem/report/screen.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define PLACE_WIDTH_MAX 32
#define BRIEF_PLACE_WIDTH_MAX 20

/* Without --all, a lesser figure has a row only if the ranks differ by this share of the highest,
 * and only so many of them do. */
#define SPREAD_MIN 0.2
#define MINOR_ROWS_MAX 4

/* Without --all, closer extremes than this point to no rank. */
#define POINTING_SPREAD_MIN 0.05

struct spreads {
    struct table table;
    struct caveats caveats;
    const struct merge *merge;
    bool all;
    size_t minor_rows;
    size_t hidden;
};

static double value_of(const struct loaded_run *run, size_t column)
{
    return (double)run->values[column];
}

static bool matters(const struct merge *merge, size_t index, double value)
{
    return column_matters(layout_column(merge->layout, index), value, (double)merge->needs.wall_ns);
}

static bool is_shown(struct spreads *spreads, size_t index)
{
    const struct merge *merge = spreads->merge;
    const struct column *column = layout_column(merge->layout, index);
    enum prominence prominence = column_label_of(column).prominence;
    if (spreads->all || prominence == PROMINENCE_MAIN || prominence == PROMINENCE_UNLISTED) {
        return true;
    }
    const struct spread *spread = &merge->spreads[index];
    double max = value_of(spread->max, index);
    bool repeats_memory = index == METRIC_PEAK_RSS_BYTES &&
                          fabs(max - value_of(spread->max, METRIC_RSS_BYTES)) < SPREAD_MIN * max;
    return column->scope == SCOPE_JOB && !repeats_memory && matters(merge, index, max) &&
           max - value_of(spread->min, index) >= SPREAD_MIN * max &&
           spreads->minor_rows++ < MINOR_ROWS_MAX;
}

static void add_extreme(struct spreads *spreads, size_t index, const struct loaded_run *run)
{
    const struct spread *spread = &spreads->merge->spreads[index];
    const struct column *column = layout_column(run->layout, index);
    table_cell(&spreads->table, "%s%s", quality_sign(run_quality(run, index)),
               column_human(column, value_of(run, index)).text);
    struct text place = {0};
    double max = value_of(spread->max, index);
    bool differ =
        max - value_of(spread->min, index) > (spreads->all ? 0 : POINTING_SPREAD_MIN * max);
    if (differ && (spreads->all || (run == spread->max && spreads->merge->node_count > 1))) {
        merge_print_rank(&place, "", run);
        wording_shorten(&place, 0, spreads->all ? PLACE_WIDTH_MAX : BRIEF_PLACE_WIDTH_MAX);
    } else if (differ) {
        text_printf(&place, "%" PRIu64, run->job.rank);
    }
    table_cell(&spreads->table, "%s", text_string(&place));
    spreads->table.failed |= place.failed;
    text_free(&place);
}

static void add_spread(struct spreads *spreads, size_t index)
{
    const struct column *column = layout_column(spreads->merge->layout, index);
    const struct spread *spread = &spreads->merge->spreads[index];
    struct table *table = &spreads->table;
    if (isnan(spread->imbalance)) {
        return;
    }
    if (!is_shown(spreads, index)) {
        spreads->hidden++;
        return;
    }
    const char *label = column_label_of(column).text;
    table_cell(table, "%s", label);
    add_extreme(spreads, index, spread->min);
    table_cell(table, "%s%s", quality_sign(spread->quality),
               column_human(column, spread->median).text);
    add_extreme(spreads, index, spread->max);
    table_cell(table, "%s", spreads->all ? figure_human(FIGURE_RATIO, spread->imbalance).text : "");
    if (spread->count < spreads->merge->job->count) {
        table_cell(table, "(%zu rank%s)", spread->count, plural(spread->count));
    }
    table_end_row(table);
    caveats_add(&spreads->caveats, label, spread->quality);
}

static void print_spreads(struct text *out, struct spreads *spreads)
{
    const char *const headings[] = {
        "Each rank", "min", "rank", "median", "max", "rank", spreads->all ? "max/mean" : "", ""};
    static const enum align aligns[] = {ALIGN_LEFT,  ALIGN_RIGHT, ALIGN_LEFT,  ALIGN_RIGHT,
                                        ALIGN_RIGHT, ALIGN_LEFT,  ALIGN_RIGHT, ALIGN_LEFT};
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        table_column(&spreads->table, headings[i], aligns[i]);
    }
    add_spread(spreads, METRIC_T_NS);
    for (size_t i = COLUMN_CPU_NS; i < COLUMN_DERIVED_END; i++) {
        add_spread(spreads, i);
    }
    add_spread(spreads, METRIC_RSS_BYTES);
    add_spread(spreads, METRIC_RUNQUEUE_WAIT_NS);
    for (size_t i = 0; i < layout_count(spreads->merge->layout); i++) {
        if (i != METRIC_T_NS && i != METRIC_RSS_BYTES && i != METRIC_RUNQUEUE_WAIT_NS &&
            !runs_column_is_derived(i)) {
            add_spread(spreads, i);
        }
    }
    if (spreads->hidden > 0) {
        table_note(&spreads->table, "--all shows %zu more figure%s.", spreads->hidden,
                   plural(spreads->hidden));
    }
    table_print(out, &spreads->table);
}

/* A cgroup's are left to --json: every recording has them, and they say little beside the rest. */
static void print_shared(struct text *out, struct caveats *caveats, const struct merge *merge,
                         bool all)
{
    struct table table = {0};
    table_title(&table, "With each node and device counted once:");
    table_column(&table, "", ALIGN_LEFT);
    table_column(&table, "", ALIGN_RIGHT);
    table_column(&table, "", ALIGN_LEFT);
    table_column(&table, "", ALIGN_LEFT);
    bool has_rows = false;
    for (size_t i = 0; i < layout_count(merge->layout); i++) {
        const struct column *column = layout_column(merge->layout, i);
        const struct spread *spread = &merge->spreads[i];
        if (spread->share_count == 0 || spread->total == 0 || column->scope == SCOPE_CGROUP ||
            (!all && !matters(merge, i, (double)spread->total))) {
            continue;
        }
        struct quality quality = merge_total_quality(merge, i);
        table_cell(&table, "%s", column_label_of(column).text);
        table_cell(&table, "%s%s", quality_sign(quality),
                   column_human(column, (double)spread->total).text);
        table_cell(&table, "%s %zu %s%s", shares_add_up(column) ? "over" : "the highest of",
                   spread->share_count, scope_name(column->scope), plural(spread->share_count));
        if (strcmp(column->name, COLUMN_NODE_ENERGY) == 0 && merge->needs.wall_ns > 0) {
            table_cell(&table, "mean %.0f W",
                       1e3 * (double)spread->total / (double)merge->needs.wall_ns);
        }
        table_end_row(&table);
        if (quality.certainty != spread->quality.certainty) {
            caveats_add(caveats, column_label_of(column).text, quality);
        }
        has_rows = true;
    }
    if (has_rows) {
        text_add(out, "\n");
        table_print(out, &table);
    } else {
        table_free(&table);
    }
}

void merge_print_figures(struct text *out, const struct merge *merge, bool all)
{
    struct spreads spreads = {.merge = merge, .all = all};
    print_spreads(out, &spreads);
    print_shared(out, &spreads.caveats, merge, all);
    size_t start = out->length;
    caveats_print(out, "", &spreads.caveats);
    wording_wrap(out, start, SCREEN_COLUMNS, 4);
}
