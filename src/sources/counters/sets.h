/* The sets of -e on one job: their events, and the columns that are worked out from those. */
#ifndef TIMEM_COUNTERS_SETS_H
#define TIMEM_COUNTERS_SETS_H

#include "catalog.h"
#include "cpu_table.h"

/* A column's formula, and the events that it names. */
struct set_result {
    bool is_open;
    struct problem problem; /* why it is not open */
    struct formula formula;
    size_t operands[FORMULA_NAMES_MAX]; /* indexes into the sets' events */
    size_t operand_count;
    struct event_total total;
    const char *impossible; /* why the last total was withheld, or NULL */
};

#define SET_EVENTS_MAX 24

struct sets {
    const struct cpu_row *row;
    size_t event_count;
    struct counter events[SET_EVENTS_MAX];
    char names[SET_EVENTS_MAX][FORMULA_NAME_SIZE];
    struct set_result results[SET_COLUMNS];
};

/* Opens what it can of the `wanted` sets. `sets` must be zeroed. */
void sets_open(struct sets *sets, struct catalog *catalog, const struct cpu_row *row,
               unsigned wanted);

/* Why nothing of one set is counted; NULL if something is. */
const char *sets_problem(const struct sets *sets, unsigned set);

/* After terms_read: updates each result's total, and withholds those that cannot be true. */
void sets_evaluate(struct sets *sets, const struct catalog *catalog);

#endif
