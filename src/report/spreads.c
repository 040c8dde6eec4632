/* A job's figures as tables: how they spread over its ranks, and those that ranks share. */
#include "parts.h"

#include "timem/base/wording.h"
#include "timem/report/caveats.h"
#include "timem/report/column_labels.h"
#include "timem/report/figures.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A lesser figure has a main row only if the ranks differ by this share of the highest,
 * and only so many of them do. */
#define SPREAD_MIN 0.2
#define LESSER_ROWS_MAX 4

/* Without --all, closer extremes than this point to no rank. */
#define POINTING_SPREAD_MIN 0.05

struct spreads {
    struct table table;
    struct caveats caveats;
    const struct job *job;
    bool all;
    size_t lesser_rows;
};

static double value_of(const struct job_run *run, size_t column)
{
    return (double)run->values[column];
}

static bool matters(const struct job *job, size_t index, double value)
{
    return column_matters(layout_column(&job->set->columns.layout, index), value,
                          (double)job->facts.needs.wall_ns);
}

static bool is_main(struct spreads *spreads, size_t index)
{
    const struct job *job = spreads->job;
    const struct column *column = layout_column(&job->set->columns.layout, index);
    enum prominence prominence = column_label_of(column).prominence;
    if (prominence == PROMINENCE_MAIN || prominence == PROMINENCE_UNLISTED) {
        return true;
    }
    const struct spread *spread = &job->spreads[index];
    double max = value_of(spread->max, index);
    double unsampled =
        index == METRIC_PEAK_RSS_BYTES ? max - value_of(spread->max, METRIC_RSS_BYTES) : NAN;
    if (unsampled >= SPREAD_MIN * max && matters(job, index, max)) {
        return true;
    }
    bool repeats_memory = fabs(unsampled) < SPREAD_MIN * max;
    return column->scope == SCOPE_JOB && !repeats_memory && matters(job, index, max) &&
           max - value_of(spread->min, index) >= SPREAD_MIN * max &&
           spreads->lesser_rows++ < LESSER_ROWS_MAX;
}

static void add_extreme(struct spreads *spreads, size_t index, const struct job_run *run)
{
    const struct spread *spread = &spreads->job->spreads[index];
    const struct column *column = layout_column(&spreads->job->set->columns.layout, index);
    table_cell(&spreads->table, "%s%s", quality_sign(run_quality(run, index)),
               column_human(column, value_of(run, index)).text);
    struct text place = {0};
    double max = value_of(spread->max, index);
    bool differ =
        max - value_of(spread->min, index) > (spreads->all ? 0 : POINTING_SPREAD_MIN * max);
    if (differ && (spreads->all || (run == spread->max && spreads->job->node_count > 1))) {
        print_rank(&place, run);
    } else if (differ) {
        text_printf(&place, "%" PRIu64, run->job.rank);
    }
    move_to_cell(&spreads->table, &place);
}

static void add_spread(struct spreads *spreads, size_t index)
{
    const struct column *column = layout_column(&spreads->job->set->columns.layout, index);
    const struct spread *spread = &spreads->job->spreads[index];
    struct table *table = &spreads->table;
    if (isnan(spread->imbalance)) {
        return;
    }
    table->row_kind = spreads->all || is_main(spreads, index) ? ROW_MAIN : ROW_MINOR;
    const char *label = column_label_of(column).text;
    table_cell(table, "%s", label);
    add_extreme(spreads, index, spread->min);
    table_cell(table, "%s%s", quality_sign(spread->quality),
               column_human(column, spread->median).text);
    add_extreme(spreads, index, spread->max);
    table_cell(table, "%s", spreads->all ? figure_human(FIGURE_RATIO, spread->imbalance).text : "");
    if (spread->count < spreads->job->count) {
        table_cell(table, "(%zu rank%s)", spread->count, plural(spread->count));
    }
    table_end_row(table);
    if (table->row_kind == ROW_MAIN) {
        caveats_add(&spreads->caveats, label, spread->quality);
    }
}

static void add_spreads(struct document *document, struct spreads *spreads)
{
    const char *const headings[] = {
        "Each rank", "min", "rank", "median", "max", "rank", spreads->all ? "max/mean" : "", ""};
    static const enum align aligns[] = {ALIGN_LEFT,  ALIGN_RIGHT, ALIGN_LEFT,  ALIGN_RIGHT,
                                        ALIGN_RIGHT, ALIGN_NAME,  ALIGN_RIGHT, ALIGN_LEFT};
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        table_column(&spreads->table, headings[i], aligns[i]);
    }
    add_spread(spreads, METRIC_T_NS);
    for (size_t i = COLUMN_CPU_NS; i < COLUMN_DERIVED_END; i++) {
        add_spread(spreads, i);
    }
    add_spread(spreads, METRIC_RSS_BYTES);
    add_spread(spreads, METRIC_RUNQUEUE_WAIT_NS);
    for (size_t i = 0; i < layout_count(&spreads->job->set->columns.layout); i++) {
        if (i != METRIC_T_NS && i != METRIC_RSS_BYTES && i != METRIC_RUNQUEUE_WAIT_NS &&
            !column_is_derived(i)) {
            add_spread(spreads, i);
        }
    }
    document_table(document, &spreads->table);
}

/* A cgroup's are left to --json: every recording has them, and they say little beside the rest. */
static void add_shared(struct document *document, struct caveats *caveats, const struct job *job,
                       bool all)
{
    struct table table = {0};
    table_title(&table, "With each node and device counted once:");
    table_column(&table, "", ALIGN_LEFT);
    table_column(&table, "", ALIGN_RIGHT);
    table_column(&table, "", ALIGN_LEFT);
    table_column(&table, "", ALIGN_LEFT);
    bool has_rows = false;
    for (size_t i = 0; i < layout_count(&job->set->columns.layout); i++) {
        const struct column *column = layout_column(&job->set->columns.layout, i);
        const struct spread *spread = &job->spreads[i];
        uint64_t total = job_total(job, i);
        if (spread->share_count == 0 || total == 0 || column->scope == SCOPE_CGROUP ||
            (!all && !matters(job, i, (double)total))) {
            continue;
        }
        struct quality quality = job_total_quality(job, i);
        table_cell(&table, "%s", column_label_of(column).text);
        table_cell(&table, "%s%s", quality_sign(quality), column_human(column, (double)total).text);
        table_cell(&table, "%s %zu %s%s", shares_add_up(column) ? "over" : "the highest of",
                   spread->share_count, scope_name(column->scope), plural(spread->share_count));
        if (strcmp(column->name, COLUMN_NODE_ENERGY) == 0 && job->facts.needs.wall_ns > 0) {
            table_cell(&table, "mean %.0f W",
                       1e3 * (double)total / (double)job->facts.needs.wall_ns);
        }
        table_end_row(&table);
        if (quality.certainty != spread->quality.certainty) {
            caveats_add(caveats, column_label_of(column).text, quality);
        }
        has_rows = true;
    }
    if (has_rows) {
        document_table(document, &table);
    } else {
        table_free(&table);
    }
}

void report_add_spreads(struct document *document, const struct job *job, bool all)
{
    struct spreads spreads = {
        .table.row_noun = "figure", .caveats.all = all, .job = job, .all = all};
    if (job_is_of_ranks(job)) {
        add_spreads(document, &spreads);
    }
    add_shared(document, &spreads.caveats, job, all);
    caveats_report(document, &spreads.caveats);
}
