/* The least and the most memory that a job needed: the summary's `usage.memory`. */
#ifndef TIMEM_FOLD_MEMORY_BOUNDS_H
#define TIMEM_FOLD_MEMORY_BOUNDS_H

#include "timem/base/json.h"
#include "timem/model/memory_highs.h"

/* Goes by the summary's `usage.highest`, `cgroup` and `pss`, and by `sampled`, which the samples
 * alone gave, where those are missing or out of date. */
void memory_bounds_summarize(const struct memory_highs *sampled, cJSON *summary);

#endif
