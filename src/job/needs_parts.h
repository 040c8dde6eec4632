/* What the files behind needs_of_run share. */
#ifndef TIMEM_NEEDS_PARTS_H
#define TIMEM_NEEDS_PARTS_H

#include "timem/job/needs.h"

/* These three give 0 for what is unknown or absurd. */
static inline uint64_t needs_bounded(uint64_t value)
{
    return value <= NEEDS_AMOUNT_MAX ? value : 0;
}

static inline uint64_t needs_amount(const cJSON *object, const char *key)
{
    return needs_bounded(json_get_u64(object, key));
}

static inline uint64_t needs_total(const struct run_view *run, enum metric_id id)
{
    return needs_bounded(run->totals.values[id]);
}

void needs_find_memory(struct needs *needs, const struct run_view *run);

/* After the memory and `cut_short` have been found. */
void needs_find_oom(struct needs *needs, const struct run_view *run);

#endif
