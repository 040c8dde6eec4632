/* The text of a gate: METRIC=10% for a change, or METRIC=2G for an amount. */
#ifndef TIMEM_COMPARE_LIMIT_H
#define TIMEM_COMPARE_LIMIT_H

#include "timem/model/column.h"

struct limit {
    size_t name_length; /* the name starts the text */
    const char *amount; /* as typed; NULL for a change */
    double percent;
};

/* An amount is read later, when its metric is known. */
bool limit_parse(const char *text, struct limit *limit);

/* In the unit itself: nanoseconds, bytes and so on. */
bool limit_parse_amount(const char *text, enum unit unit, long double *amount);

/* What limit_parse_amount takes, to follow "give". */
const char *limit_describe_amount(enum unit unit);

#endif
