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

/* The smallest of any machine: a recording does not tell its own. */
#define NEEDS_PAGE_BYTES 4096

static inline uint64_t needs_with_headroom(uint64_t bytes)
{
    return bytes + bytes / 100 * NEEDS_MEMORY_HEADROOM_PERCENT;
}

void needs_find_cpus(struct needs *needs, const struct run_view *run);
void needs_find_memory(struct needs *needs, const struct run_view *run);

/* After the memory and `cut_short` have been found. */
void needs_find_oom(struct needs *needs, const struct run_view *run);
void needs_find_shortage(struct needs *needs, const struct run_view *run);

/* Adds a run to `use`, which starts from {0}. False if it was not in the same cgroup. */
bool cgroup_use_add(struct cgroup_use *use, const struct cgroup_use *run);

/* Corrects `memory_high_bytes`, which is what the processes of so many runs held, by the figures of
 * the cgroup that they shared. */
void needs_apply_cgroup(struct needs *needs, const struct cgroup_use *use, size_t run_count);

#endif
