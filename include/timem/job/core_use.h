/* What the columns of the sets of -e say about how a job used its cores. */
#ifndef TIMEM_CORE_USE_H
#define TIMEM_CORE_USE_H

#include "timem/model/event_sets.h"
#include "timem/model/run_view.h"

/* Each total is NaN if it is unknown. */
struct core_use {
    double totals[SET_COLUMNS];
    double scaled[SET_COLUMNS]; /* as if every rank had counted it, so that two can be compared */
    struct quality quality[SET_COLUMNS];
    double seconds;
};

/* `totals` are the view's, or a phase's. */
struct core_use core_use_of(const struct run_view *view, const struct sample *totals);

/* From 0 to 1; NaN if a total is unknown, or the whole is 0. */
double core_use_share(const struct core_use *use, enum set_column part, enum set_column whole);
double core_use_vector_share(const struct core_use *use);

/* Some CPUs count waits for a cache as stalls on memory. True if the misses are too few for main
 * memory to be the cause. */
bool core_use_waits_for_caches(const struct core_use *use);

#endif
