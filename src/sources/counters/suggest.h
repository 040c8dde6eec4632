/* The known event name that is nearest to a misspelt one. */
#ifndef TIMEM_COUNTERS_SUGGEST_H
#define TIMEM_COUNTERS_SUGGEST_H

#include "event_code.h"

#include <stddef.h>

#define SUGGESTION_SIZE 160

/* Start with `typed` set and the rest zero. */
struct suggestion {
    const char *typed;
    char best[SUGGESTION_SIZE]; /* empty if nothing is near */
    size_t distance;
};

/* A name_visitor for a suggestion. Of equally near names, the first stays. */
void suggestion_consider(void *suggestion, const char *name, const char *description);

#endif
