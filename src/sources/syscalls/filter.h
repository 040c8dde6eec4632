/* Which calls are recorded. */
#ifndef TIMEM_TRACE_FILTER_H
#define TIMEM_TRACE_FILTER_H

#include "calls.h"
#include "timem/base/text.h"

struct filter {
    bool numbers[CALL_NUMBER_LIMIT];
    bool others; /* higher numbers, and 32-bit calls */
};

/* Takes names, families, "all" and "none", split at commas and spaces; "" is all. On failure the
 * cause goes to `error`. */
bool filter_parse(struct filter *filter, const char *list, const struct call_shape *shapes,
                  struct text *error);

#endif
