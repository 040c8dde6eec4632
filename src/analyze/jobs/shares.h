/* What a job's ranks measured of nodes, cgroups and devices, with each of those counted once. */
#ifndef TIMEM_SHARES_H
#define TIMEM_SHARES_H

#include "jobs.h"

/* One metric of one node, cgroup or device. */
struct share {
    const struct loaded_run *run; /* the first rank that has it */
    size_t column; /* in which that rank has it; others may number the device differently */
    size_t rank_count;
    uint64_t value; /* the highest of the ranks', which is from the one that watched longest */
};

/* Each entry's data is a share, in the order of the ranks. False without memory. */
bool shares_find(struct tally *shares, const struct job_runs *job);

/* Amounts add up over nodes and devices; of levels such as a percentage, the highest is taken. */
#define shares_add_up old_shares_add_up
bool shares_add_up(const struct column *column);

/* Takes a share into a column's total, which starts unknown. */
uint64_t share_fold(uint64_t total, const struct share *share);

#endif
