/* Hardware and software event counters, beyond their part as a source. */
#ifndef TIMEM_COUNTERS_H
#define TIMEM_COUNTERS_H

#include "timem/base/table.h"

/* Prints the events that this user can count here, whose names hold `pattern` (NULL for all), on
 * stdout. Returns an exit status. */
int counters_list(const char *pattern);

/* Start from {0}. The caller frees the text and the table. */
struct counters_check {
    bool has_pmu;
    struct text remarks; /* the CPU's row and the sets that it lacks, or why nothing is counted */
    struct table trials; /* empty if no set can be counted */
    bool is_wrong;
};

/* Tests each set on loops of known work, which takes a second or two. */
void counters_check(struct counters_check *check);

#endif
