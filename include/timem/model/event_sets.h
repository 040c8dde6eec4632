/* The sets of -e, and the columns that they give, which mean the same on every CPU. */
#ifndef TIMEM_EVENT_SETS_H
#define TIMEM_EVENT_SETS_H

#include "timem/model/column.h"

/* Each is a bit, so that they can be combined. */
enum event_set {
    SET_FLOPS = 1,
    SET_STALLS = 2,
    SET_MEMORY = 4,
    SET_ALL = 7
};

enum set_column {
    SET_CYCLES,
    SET_INSTRUCTIONS,
    SET_FLOP,
    SET_SCALAR,
    SET_VECTOR,
    SET_SLOTS,
    SET_WORK_SLOTS,
    SET_FRONT_END_SLOTS,
    SET_BACK_END_SLOTS,
    SET_WRONG_GUESS_SLOTS,
    SET_MEMORY_STALLS,
    SET_CACHE_MISSES,
    SET_TRAFFIC,
    SET_COLUMNS
};

extern const struct column set_columns[SET_COLUMNS];

/* The set of that name, in either case; or 0. */
unsigned event_set_find(const char *name);
const char *event_set_name(unsigned set);

/* The sets that give a column. */
unsigned event_sets_of(enum set_column column);

bool column_is_of_set(const struct column *column);

#endif
