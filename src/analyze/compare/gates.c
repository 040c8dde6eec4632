#include "comparison.h"

#include "timem/base/wording.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

bool gates_parse(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->request->gate_count; i++) {
        const char *text = comparison->request->gates[i];
        if (!limit_parse(text, &comparison->gates[i].limit)) {
            log_error(
                "--fail-above takes METRIC=LIMIT, such as t_ns=10%% or rss_bytes=2G, not '%s'",
                text);
            return false;
        }
    }
    return true;
}

/* A metric's own name wins over an alias such as "cpu", since a counter may be called that. */
static const struct row *find_gated(const struct rows *rows, const char *text, size_t length)
{
    char word[NUMBER_SIZE];
    snprintf(word, sizeof word, "%.*s", (int)length, text);
    const char *name = metric_alias(word);
    const struct row *row = rows_find(rows, text, length);
    row = row || name == word ? row : rows_find(rows, name, strlen(name));
    if (!row) {
        struct text names = {0};
        for (size_t i = 0; i < rows->count; i++) {
            text_printf(&names, "%s%s", i ? ", " : "", rows->items[i].column.name);
        }
        log_error("neither run has a metric '%.*s'; they have %s", (int)length, text,
                  text_string(&names));
        text_free(&names);
    }
    return row;
}

static bool check_value(const struct side *side, const struct row *row, enum side_id id)
{
    const struct quality *quality = &row->quality[id];
    if (isnan(row->medians[id])) {
        log_error("cannot judge %s: %s has no value for it%s%s", row->column.name, side->name,
                  quality->reason ? ": " : "", quality->reason ? quality->reason : "");
        return false;
    }
    if (row_is_inexact(row, id)) {
        log_warning("the gate on %s rests on %s's %s: %s", row->column.name, side->name,
                    certainty_name(quality->certainty), quality->reason);
    }
    return true;
}

static bool judge_amount(struct gate *gate)
{
    const struct row *row = gate->row;
    if (!limit_parse_amount(gate->limit.amount, row->column.unit, &gate->amount)) {
        log_error("'%s' is no limit for %s: give %s, or a change such as 10%%", gate->limit.amount,
                  row->column.name, limit_describe_amount(row->column.unit));
        return false;
    }
    for (size_t i = 0; i < row->runs[NEW].count; i++) {
        gate->runs_above += row->runs[NEW].values[i] > gate->amount;
    }
    gate->failed = row->medians[NEW] > gate->amount;
    gate->doubts[DOUBT_RUNS_ABOVE] = !gate->failed && gate->runs_above > 0;
    return true;
}

/* With too few runs, the gate fails only if every pair does. So one run against one is a plain
 * comparison. */
static void judge_change(const struct comparison *comparison, struct gate *gate)
{
    const struct row *row = gate->row;
    gate->range = noise_find_range(row->runs[BASE], row->runs[NEW]);
    bool is_above = row_change(row) > gate->limit.percent;
    gate->failed = is_above && gate->range.low > gate->limit.percent;
    gate->doubts[DOUBT_NOISE] = is_above && !gate->failed;
    gate->doubts[DOUBT_FEW_RUNS] = !comparison_can_tell_noise(comparison);
    gate->doubts[DOUBT_BASE_LOWER_BOUND] =
        gate->failed && row->quality[BASE].certainty == CERTAINTY_LOWER_BOUND;
    gate->doubts[DOUBT_ESTIMATE] = row->quality[BASE].certainty == CERTAINTY_ESTIMATE;
}

static bool judge_gate(const struct comparison *comparison, const char *text, struct gate *gate)
{
    const struct row *row = gate->row =
        find_gated(&comparison->rows, text, gate->limit.name_length);
    bool is_absolute = gate->limit.amount;
    if (!row || (!is_absolute && !check_value(&comparison->sides[BASE], row, BASE)) ||
        !check_value(&comparison->sides[NEW], row, NEW) || (is_absolute && !judge_amount(gate))) {
        return false;
    }
    if (!is_absolute) {
        judge_change(comparison, gate);
    }
    gate->doubts[DOUBT_NEW_LOWER_BOUND] =
        !gate->failed && row->quality[NEW].certainty == CERTAINTY_LOWER_BOUND;
    gate->doubts[DOUBT_ESTIMATE] |= row->quality[NEW].certainty == CERTAINTY_ESTIMATE;
    gate->doubts[DOUBT_UPPER_BOUND] =
        gate->failed ? row->is_upper_bound[NEW] : !is_absolute && row->is_upper_bound[BASE];
    return true;
}

static const struct repeat *find_other_ending(const struct comparison *comparison,
                                              const struct ending *ending)
{
    for (const struct side *side = comparison->sides; side < comparison->sides + SIDES; side++) {
        for (const struct repeat *repeat = side->repeats; repeat < side->repeats + side->count;
             repeat++) {
            if (repeat->ending.signal != ending->signal || repeat->ending.code != ending->code) {
                return repeat;
            }
        }
    }
    return NULL;
}

/* A run that stopped early has used less of everything, and would pass any gate. */
static bool can_be_judged(const struct comparison *comparison, const struct side *side)
{
    const struct repeat *worst = side->worst;
    if (worst->missing_ranks > 0) {
        log_error("cannot judge the gates: the job of %s lacks %" PRIu64 " rank%s", worst->name,
                  worst->missing_ranks, plural(worst->missing_ranks));
        return false;
    }
    if (!worst->ending.is_complete) {
        log_error("cannot judge the gates: %s is incomplete", worst->name);
        return false;
    }
    for (size_t i = 0; i < side->count; i++) {
        if (side->repeats[i].ending.detachment) {
            log_warning("timem was attached for %s, so it has only a part of the run",
                        side->repeats[i].name);
        }
    }
    if (!ending_is_failure(&worst->ending)) {
        return true;
    }
    const struct repeat *other = find_other_ending(comparison, &worst->ending);
    if (!other) {
        log_warning("the command failed in %s, so it may have done less work", side->name);
        return true;
    }
    struct text how = {0};
    ending_print_brief(&how, &worst->ending);
    log_error("cannot judge the gates: the command failed in %s (%s), and not so in %s",
              worst->name, text_string(&how),
              side->is_one_of_two_files ? "the other run" : other->name);
    text_free(&how);
    return false;
}

/* Doubts also go to stderr, because the comparison may go to a file or be JSON. */
static void warn_of_noise(const struct comparison *comparison, const struct gate *gate)
{
    const struct column *column = &gate->row->column;
    if (gate->doubts[DOUBT_NOISE]) {
        log_warning("%s is above its limit, but noise could explain that: record more runs",
                    column->name);
    } else if (gate->doubts[DOUBT_RUNS_ABOVE]) {
        log_warning("%s is above its limit in %zu of %zu runs, though its median is not",
                    column->name, gate->runs_above, comparison->sides[NEW].count);
    } else if (gate->doubts[DOUBT_FEW_RUNS] &&
               (comparison_has_repeats(comparison) || (gate->failed && column->unit == UNIT_NS))) {
        log_warning("%s may have %s by noise: compare folders of %d or more runs each",
                    column->name, gate->failed ? "failed" : "passed", REPEATS_ENOUGH);
    }
}

enum report_status gates_judge(struct comparison *comparison)
{
    const struct report_request *request = comparison->request;
    for (size_t i = 0; i < request->gate_count; i++) {
        if (!judge_gate(comparison, request->gates[i], &comparison->gates[i])) {
            return REPORT_TROUBLE;
        }
    }
    if (request->gate_count > 0 && !(can_be_judged(comparison, &comparison->sides[BASE]) &&
                                     can_be_judged(comparison, &comparison->sides[NEW]))) {
        return REPORT_TROUBLE;
    }
    enum report_status status = REPORT_OK;
    for (size_t i = 0; i < request->gate_count; i++) {
        warn_of_noise(comparison, &comparison->gates[i]);
        status = comparison->gates[i].failed ? REPORT_GATE_FAILED : status;
    }
    return status;
}
