/* A job's figures as tables: how they spread over its ranks, and those that ranks share. */
#include "../caveats.h"
#include "merge.h"

#include "timem/base/table.h"
#include "timem/base/wording.h"

#include <math.h>

#define PLACE_WIDTH_MAX 32

static void add_extreme(struct table *table, const struct spread *spread, size_t column,
                        const struct loaded_run *run)
{
    table_cell(table, "%s%s", quality_sign(run_quality(run, column)),
               column_human(layout_column(run->layout, column), (double)run->values[column]).text);
    struct text place = {0};
    if (spread->min != spread->max) {
        merge_print_rank(&place, "", run);
        wording_shorten(&place, 0, PLACE_WIDTH_MAX);
    }
    table_cell(table, "%s", text_string(&place));
    table->failed |= place.failed;
    text_free(&place);
}

static void add_spread(struct table *table, struct caveats *caveats, const struct merge *merge,
                       size_t index)
{
    const struct column *column = layout_column(merge->layout, index);
    const struct spread *spread = &merge->spreads[index];
    if (isnan(spread->imbalance)) {
        return;
    }
    table_cell(table, "%s", column->name);
    add_extreme(table, spread, index, spread->min);
    table_cell(table, "%s%s", quality_sign(spread->quality),
               column_human(column, spread->median).text);
    add_extreme(table, spread, index, spread->max);
    table_cell(table, "%.2f", spread->imbalance);
    if (spread->count < merge->job->count) {
        table_cell(table, "(%zu rank%s)", spread->count, plural(spread->count));
    }
    table_end_row(table);
    caveats_add(caveats, column->name, spread->quality);
}

static void print_spreads(struct text *out, struct caveats *caveats, const struct merge *merge)
{
    static const char *const headings[] = {"",    "min",  "rank",     "median",
                                           "max", "rank", "max/mean", ""};
    static const enum align aligns[] = {ALIGN_LEFT,  ALIGN_RIGHT, ALIGN_LEFT,  ALIGN_RIGHT,
                                        ALIGN_RIGHT, ALIGN_LEFT,  ALIGN_RIGHT, ALIGN_LEFT};
    struct table table = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        table_column(&table, headings[i], aligns[i]);
    }
    add_spread(&table, caveats, merge, METRIC_T_NS);
    for (size_t i = COLUMN_CPU_NS; i < COLUMN_DERIVED_END; i++) {
        add_spread(&table, caveats, merge, i);
    }
    for (size_t i = 0; i < layout_count(merge->layout); i++) {
        if (i != METRIC_T_NS && !runs_column_is_derived(i)) {
            add_spread(&table, caveats, merge, i);
        }
    }
    table_print(out, &table);
}

/* A cgroup's are left to --json: every recording has them, and they say little beside the rest. */
static void print_shared(struct text *out, struct caveats *caveats, const struct merge *merge)
{
    struct table table = {0};
    table_title(&table, "With each node and device counted once:");
    table_column(&table, "", ALIGN_LEFT);
    table_column(&table, "", ALIGN_RIGHT);
    table_column(&table, "", ALIGN_LEFT);
    bool has_rows = false;
    for (size_t i = 0; i < layout_count(merge->layout); i++) {
        const struct column *column = layout_column(merge->layout, i);
        const struct spread *spread = &merge->spreads[i];
        if (spread->share_count == 0 || spread->total == 0 || column->scope == SCOPE_CGROUP) {
            continue;
        }
        struct quality quality = merge_total_quality(merge, i);
        table_cell(&table, "%s", column->name);
        table_cell(&table, "%s%s", quality_sign(quality),
                   column_human(column, (double)spread->total).text);
        table_cell(&table, "%s %zu %s%s", shares_add_up(column) ? "over" : "the highest of",
                   spread->share_count, scope_name(column->scope), plural(spread->share_count));
        if (quality.certainty != spread->quality.certainty) {
            caveats_add(caveats, column->name, quality);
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

void merge_print_figures(struct text *out, const struct merge *merge)
{
    struct caveats caveats = {0};
    print_spreads(out, &caveats, merge);
    print_shared(out, &caveats, merge);
    caveats_print(out, "", &caveats);
}
