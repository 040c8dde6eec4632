#include "comparison.h"

#include "timem/base/table.h"
#include "timem/base/wording.h"
#include "timem/job/gpu_facts.h"
#include "timem/report/caveats.h"
#include "timem/report/column_labels.h"
#include "timem/report/render.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Smaller changes in the lesser figures are left to --all. */
#define CHANGE_PERCENT_MIN 5

#define COMMAND_WIDTH_MIN 20
#define COMMAND_WIDTH_MAX 200

#define INDENT "\n      "

static struct human show_change(double percent)
{
    struct human shown = {"n/a"};
    if (isinf(percent)) {
        return (struct human){"from 0"};
    }
    if (percent == 0) {
        return (struct human){"0%"};
    }
    if (fabs(percent) < 0.005) {
        return (struct human){"<0.01%"};
    }
    if (!isnan(percent)) {
        snprintf(shown.text, sizeof shown.text, "%+.*f%%",
                 fabs(percent) < 1 ? 2 : fabs(percent) < 1000, percent);
    }
    return shown;
}

static bool is_gated(const struct comparison *comparison, const struct row *row)
{
    for (size_t i = 0; i < comparison->request->gate_count; i++) {
        if (comparison->gates[i].row == row) {
            return true;
        }
    }
    return false;
}

static double value_of(const struct comparison *comparison, const char *name, enum side_id side)
{
    const struct row *row = rows_find(&comparison->rows, name, strlen(name));
    return row ? (double)row->medians[side] : NAN;
}

static bool matters(const struct comparison *comparison, const struct row *row, enum side_id side)
{
    return column_matters(&row->column, (double)row->medians[side],
                          value_of(comparison, metrics[METRIC_T_NS].name, side));
}

/* Whether this is the row `name`, and its values are nearly those of the row `other`. */
static bool repeats_row(const struct comparison *comparison, const struct row *row,
                        const char *name, const char *other)
{
    bool is_alike = strcmp(row->column.name, name) == 0;
    for (enum side_id side = 0; is_alike && side < SIDES; side++) {
        double said = value_of(comparison, other, side);
        is_alike = 100 * fabs((double)row->medians[side] - said) <= CHANGE_PERCENT_MIN * said;
    }
    return is_alike;
}

static bool is_noise(const struct comparison *comparison, const struct row *row)
{
    if (!comparison_can_tell_noise(comparison) || !(fabs(row_change(row)) > 0)) {
        return false;
    }
    struct change_range range = noise_find_range(row->runs[BASE], row->runs[NEW]);
    return range.low <= 0 && range.high >= 0;
}

static bool is_shown(const struct comparison *comparison, const struct row *row)
{
    enum prominence prominence = column_label_of(&row->column).prominence;
    if (comparison->request->all || prominence == PROMINENCE_MAIN ||
        prominence == PROMINENCE_UNLISTED || is_gated(comparison, row)) {
        return true;
    }
    return fabs(row_change(row)) >= CHANGE_PERCENT_MIN &&
           !repeats_row(comparison, row, gpu_columns[GPU_BUSY_NS].metric,
                        gpu_columns[GPU_JOB_NS].metric) &&
           !repeats_row(comparison, row, metrics[METRIC_PEAK_RSS_BYTES].name,
                        metrics[METRIC_RSS_BYTES].name) &&
           !repeats_row(comparison, row, metrics[METRIC_THREADS].name,
                        metrics[METRIC_PROCESSES].name) &&
           (matters(comparison, row, BASE) || matters(comparison, row, NEW)) &&
           !is_noise(comparison, row);
}

static void add_spread(struct table *table, const struct row *row, enum side_id side)
{
    double spread = isnan(row->medians[side]) ? NAN : run_values_spread(row->runs[side]);
    if (isfinite(spread)) {
        table_cell(table, "%.*f%%", spread > 0 && spread < 10, spread);
    } else {
        table_cell(table, "n/a");
    }
}

static void add_row(struct table *table, struct caveats caveats[SIDES],
                    const struct comparison *comparison, const struct row *row)
{
    table_cell(table, "%s", row->label);
    for (enum side_id side = 0; side < SIDES; side++) {
        table_cell(table, "%s%s", row_sign(row, side), row_human(row, row->medians[side]).text);
        if (comparison->sides[side].count > 1) {
            add_spread(table, row, side);
        }
        caveats_add(&caveats[side], row->label, row->quality[side]);
    }
    bool is_rough = (*row_sign(row, BASE) || *row_sign(row, NEW)) && isfinite(row_change(row));
    table_cell(table, "%s%s", is_rough ? "~" : "", show_change(row_change(row)).text);
    if (comparison_can_tell_noise(comparison)) {
        table_cell(table, "%s", is_noise(comparison, row) ? "within noise" : "");
    }
    bool is_named = comparison->request->all && row->label != row->column.name;
    table_cell(table, "%s", is_named ? row->column.name : "");
}

static void add_columns(struct table *table, const struct comparison *comparison)
{
    table_column(table, "", ALIGN_LEFT);
    for (enum side_id side = 0; side < SIDES; side++) {
        table_column(table, side == BASE ? "Base" : "New", ALIGN_RIGHT);
        if (comparison->sides[side].count > 1) {
            table_column(table, "Spread", ALIGN_RIGHT);
        }
    }
    table_column(table, "Change", ALIGN_RIGHT);
    if (comparison_can_tell_noise(comparison)) {
        table_column(table, "", ALIGN_LEFT);
    }
    table_column(table, comparison->request->all ? "Metric" : "", ALIGN_LEFT);
}

/* Whether to ask for more runs. For two plain files, that is done only if a gate rests on a time,
 * which always varies. */
static bool lacks_runs(const struct comparison *comparison)
{
    bool needs_runs = !comparison->sides[BASE].is_one_of_two_files;
    for (size_t i = 0; i < comparison->request->gate_count; i++) {
        const struct gate *gate = &comparison->gates[i];
        needs_runs |= !gate->limit.amount && gate->row->column.unit == UNIT_NS;
    }
    return needs_runs && !comparison_can_tell_noise(comparison);
}

static void print_table(struct text *out, const struct comparison *comparison)
{
    struct table table = {0};
    struct caveats caveats[SIDES] = {0};
    add_columns(&table, comparison);
    size_t hidden = 0;
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct row *row = &comparison->rows.items[i];
        if (isnan(row->medians[BASE]) && isnan(row->medians[NEW])) {
            continue;
        }
        if (is_shown(comparison, row)) {
            add_row(&table, caveats, comparison, row);
        } else {
            hidden++;
        }
    }
    if (comparison_has_repeats(comparison)) {
        table_note(&table,
                   "Figures are medians; the spread is from the lowest run to the highest.");
    }
    if (lacks_runs(comparison)) {
        table_note(&table,
                   "Too few runs to tell a change from noise: record %d or more on each side.",
                   REPEATS_ENOUGH);
    }
    if (hidden > 0) {
        table_note(&table, "--all shows %zu more figure%s.", hidden, plural(hidden));
    }
    table_print(out, &table);
    size_t start = out->length;
    caveats_print(out, "Base: ", &caveats[BASE]);
    caveats_print(out, "New: ", &caveats[NEW]);
    wording_wrap(out, start, SCREEN_COLUMNS, strlen("Base: "));
}

static void print_contents(struct text *out, const struct side *side)
{
    if (side->count > 1) {
        text_printf(out, ", %zu runs", side->count);
    }
    if (side->ranks > 0) {
        text_printf(out, "%s %" PRIu64 " ranks", side->count > 1 ? " of" : ",", side->ranks);
    }
}

/* Prints nothing if every repeat succeeded. */
static void print_ending(struct text *out, const struct side *side)
{
    const struct repeat *worst = side->worst;
    const struct ending *ending = &worst->ending;
    if (!ending->detachment && ending->is_complete && ending->code == 0) {
        return;
    }
    text_add(out, INDENT);
    if (side->count > 1 || side->ranks > 0) {
        text_add_printable(out, worst->name);
        text_add(out, ": ");
    }
    if (worst->missing_ranks > 0) {
        text_printf(out, "its job lacks %" PRIu64 " rank%s", worst->missing_ranks,
                    plural(worst->missing_ranks));
    } else if (ending->detachment) {
        text_add(out, "only a part of the run: timem was attached");
    } else {
        ending_print(out, ending);
    }
}

static void print_side(struct text *out, const struct comparison *comparison, enum side_id id)
{
    const struct side *side = &comparison->sides[id];
    size_t line = out->length;
    text_add(out, id == BASE ? "Base  " : "New   ");
    text_add_printable(out, side->name);
    print_contents(out, side);
    text_add(out, ": ");
    size_t start = out->length;
    header_print_command(out, side->worst->job->view.header);
    size_t room = u64_excess(SCREEN_COLUMNS, start - line);
    wording_shorten(out, start,
                    comparison->request->all ? COMMAND_WIDTH_MAX
                                             : u64_max(room, COMMAND_WIDTH_MIN));
    if (side->commands > 1) {
        text_printf(out, INDENT "%zu different commands or thread counts are taken as repeats",
                    side->commands);
    }
    print_ending(out, side);
    text_add(out, "\n");
}

static void print_doubts(struct text *out, const struct gate *gate)
{
    static const char *const sentences[DOUBT_COUNT] = {
        [DOUBT_NOISE] = "above the limit, but noise could explain that: record more runs",
        [DOUBT_NEW_LOWER_BOUND] = "the new figure is a lower bound, so the true one may fail",
        [DOUBT_BASE_LOWER_BOUND] = "the base figure is a lower bound, so the true one may pass",
        [DOUBT_ESTIMATE] = "this rests on an estimate",
        [DOUBT_UPPER_BOUND] = "a peak is an upper bound, so the true verdict may differ"};
    for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++) {
        if (gate->doubts[doubt] && sentences[doubt]) {
            text_printf(out, INDENT "%s", sentences[doubt]);
        }
    }
}

/* Having too few runs is no cause for "ok?" if the user compares just one run with another. */
static bool is_doubted(const struct comparison *comparison, const struct gate *gate)
{
    for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++) {
        if (gate->doubts[doubt] &&
            (doubt != DOUBT_FEW_RUNS || comparison_has_repeats(comparison))) {
            return true;
        }
    }
    return false;
}

static void print_gate(struct text *out, const struct comparison *comparison,
                       const struct gate *gate)
{
    const struct row *row = gate->row;
    if (gate->failed) {
        bool colour = log_colour_on(fileno(comparison->request->out));
        text_add(out, colour ? "\033[1;31mFAIL\033[0m  " : "FAIL  ");
    } else {
        text_add(out, is_doubted(comparison, gate) ? "ok?   " : "ok    ");
    }
    text_add_printable(out, row->column.name);
    if (gate->limit.amount) {
        text_printf(out, " %s%s, limit %s", row_sign(row, NEW),
                    row_human(row, row->medians[NEW]).text, row_human(row, gate->amount).text);
    } else {
        text_printf(out, " %s, limit %+g%%", show_change(row_change(row)).text,
                    gate->limit.percent);
    }
    if (gate->runs_above > 0 && row->runs[NEW].count > 1) {
        text_printf(out, " (%zu of %zu runs above it)", gate->runs_above, row->runs[NEW].count);
    } else if (gate->doubts[DOUBT_FEW_RUNS] && comparison_has_repeats(comparison)) {
        text_add(out, " (too few runs to be sure)");
    } else if (gate->range.low < gate->range.high && isfinite(gate->range.high)) {
        text_printf(out, " (likely %s to %s)", show_change(gate->range.low).text,
                    show_change(gate->range.high).text);
    }
    print_doubts(out, gate);
    text_add(out, "\n");
}

void comparison_print_text(struct text *out, const struct comparison *comparison)
{
    print_side(out, comparison, BASE);
    print_side(out, comparison, NEW);
    text_add(out, "\n");
    print_table(out, comparison);
    for (size_t i = 0; i < comparison->request->gate_count; i++) {
        text_add(out, i == 0 ? "\n" : "");
        print_gate(out, comparison, &comparison->gates[i]);
    }
}
