#include "sets.h"

#include "timem/model/sample.h"

#include <math.h>
#include <string.h>

/* Events that take turns see different moments, so a part may exceed its whole by this share. */
#define TOLERANCE 0.1

/* In so many cycles, every program has stalls. */
#define SURELY_STALLED_CYCLES 1e7

/* Gives the event's index, or SET_EVENTS_MAX if there is no room. */
static size_t open_event(struct sets *sets, struct catalog *catalog, const char *name)
{
    size_t index = 0;
    while (index < sets->event_count && strcmp(sets->names[index], name) != 0) {
        index++;
    }
    if (index == sets->event_count && index < SET_EVENTS_MAX) {
        const struct raw_event *raw = cpu_row_event(sets->row, name);
        snprintf(sets->names[sets->event_count++], FORMULA_NAME_SIZE, "%s", name);
        if (raw) {
            catalog_open_raw(catalog, raw->name, raw->config, &sets->events[index]);
        } else {
            catalog_open(catalog, sets->names[index], &sets->events[index]);
        }
    }
    return index;
}

static void open_result(struct sets *sets, struct catalog *catalog, enum set_column column)
{
    struct set_result *result = &sets->results[column];
    const char *infix = cpu_row_recipe(sets->row, column).formula;
    struct formula_names names;
    if (catalog->terms.pmus.count == 0) {
        PROBLEM_SET(&result->problem, "%s", catalog_no_pmu);
        return;
    }
    if (sets->row->events) {
        PROBLEM_SET(&result->problem, "%s has no event for it", sets->row->name);
    } else {
        PROBLEM_SET(&result->problem, "timem does not know this CPU's events, and PAPI has no "
                                      "preset to use; `timem --list-events` shows what there is");
    }
    if (!infix || !formula_of_infix(infix, &result->formula, &names)) {
        return;
    }
    for (; result->operand_count < names.count; result->operand_count++) {
        size_t index = open_event(sets, catalog, names.each[result->operand_count]);
        if (index == SET_EVENTS_MAX) {
            return;
        }
        if (sets->events[index].backend == BACKEND_NONE) {
            if (sets->row->events || !catalog->presets || catalog->perf_error) {
                result->problem = sets->events[index].problem;
            }
            return;
        }
        result->operands[result->operand_count] = index;
    }
    result->is_open = true;
}

void sets_open(struct sets *sets, struct catalog *catalog, const struct cpu_row *row,
               unsigned wanted)
{
    sets->row = row;
    for (enum set_column column = 0; column < SET_COLUMNS; column++) {
        if (event_sets_of(column) & wanted) {
            open_result(sets, catalog, column);
        }
    }
}

const char *sets_problem(const struct sets *sets, unsigned set)
{
    const char *problem = NULL;
    for (enum set_column column = 0; column < SET_COLUMNS; column++) {
        if (event_sets_of(column) != set) {
            continue;
        }
        if (sets->results[column].is_open) {
            return NULL;
        }
        if (!problem || sets->row->recipes[column].formula) {
            problem = sets->results[column].problem.text;
        }
    }
    return problem;
}

/* Updates the total, and returns its value before it is kept from being negative; or NaN. */
static double evaluate(struct set_result *result, const struct event_total *events)
{
    uint64_t counts[FORMULA_NAMES_MAX];
    result->impossible = NULL;
    result->total = (struct event_total){.share = 1};
    for (size_t i = 0; i < result->operand_count; i++) {
        counts[i] = events[result->operands[i]].value;
        event_total_include(&result->total, &events[result->operands[i]]);
    }
    result->total.value = VALUE_UNKNOWN;
    long double value = NAN;
    if (!result->is_open || result->total.coverage >= COVERAGE_NONE ||
        !formula_calculate(&result->formula, counts, result->operand_count, &value) ||
        !(fabsl(value) < 0x1p63L)) {
        return NAN;
    }
    result->total.value = value > 0 ? (uint64_t)value : 0;
    return (double)value;
}

static void withhold(struct sets *sets, unsigned set, const char *reason)
{
    for (enum set_column column = 0; column < SET_COLUMNS; column++) {
        struct set_result *result = &sets->results[column];
        if (event_sets_of(column) == set && result->is_open) {
            result->impossible = reason;
            result->total.value = VALUE_UNKNOWN;
        }
    }
}

/* False if either is NaN, as every comparison below is. */
static bool exceeds(double part, double whole)
{
    return part > (1 + TOLERANCE) * whole;
}

static bool slots_add_up(const double *values)
{
    double slots = values[SET_SLOTS];
    double sum = 0;
    double known = 0;
    for (enum set_column part = SET_WORK_SLOTS; part <= SET_WRONG_GUESS_SLOTS; part++) {
        if (exceeds(values[part], slots) || values[part] < -TOLERANCE * slots) {
            return false;
        }
        sum += values[part];
        known += values[part] > 0 ? values[part] : 0;
    }
    /* Without slot events, a cycle can be stalled at both ends, so those parts have no sum. */
    return !(slots < 0) && (isnan(sum) || !(exceeds(known, slots) || exceeds(slots, known)));
}

static void withhold_impossible(struct sets *sets, const double *values)
{
    static const char stuck[] = "its events stayed at 0, as when a hypervisor filters them";
    double cycles = values[SET_CYCLES];
    bool is_long = cycles > SURELY_STALLED_CYCLES;
    bool stalls_stuck = is_long && (values[SET_SLOTS] == 0 || values[SET_FRONT_END_SLOTS] == 0);
    bool memory_stuck =
        is_long && values[SET_CACHE_MISSES] == 0 && !(values[SET_MEMORY_STALLS] > 0);
    /* A job may do no arithmetic, so only another set can show that a 0 there is false. */
    bool has_arithmetic = values[SET_FLOP] > 0 || values[SET_SCALAR] + values[SET_VECTOR] > 0;
    if (exceeds(values[SET_FLOP], cycles * sets->row->flop_per_cycle)) {
        withhold(sets, SET_FLOPS, "more operations were counted than the cycles allow");
    } else if (!has_arithmetic && (stalls_stuck || memory_stuck)) {
        withhold(sets, SET_FLOPS, stuck);
    }
    if (stalls_stuck) {
        withhold(sets, SET_STALLS, stuck);
    } else if (!slots_add_up(values)) {
        withhold(sets, SET_STALLS, "the shares of the slots did not add up");
    }
    if (exceeds(values[SET_MEMORY_STALLS], cycles) || exceeds(values[SET_CACHE_MISSES], cycles) ||
        values[SET_CACHE_MISSES] < 0) {
        withhold(sets, SET_MEMORY, "the stalls or misses did not fit the cycles");
    } else if (memory_stuck) {
        withhold(sets, SET_MEMORY, stuck);
    }
}

void sets_evaluate(struct sets *sets, const struct catalog *catalog)
{
    struct event_total events[SET_EVENTS_MAX];
    for (size_t i = 0; i < sets->event_count; i++) {
        events[i] = catalog_total(catalog, &sets->events[i]);
    }
    double values[SET_COLUMNS];
    for (enum set_column column = 0; column < SET_COLUMNS; column++) {
        values[column] = evaluate(&sets->results[column], events);
    }
    withhold_impossible(sets, values);
}
