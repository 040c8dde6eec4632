/* What a run was granted: the header's `allocation`. */
#ifndef TIMEM_ALLOCATION_H
#define TIMEM_ALLOCATION_H

#include "timem/model/job_identity.h"

enum grantor {
    GRANTOR_NONE,
    GRANTOR_CGROUP, /* the limits of a container or a service, which others may share */
    GRANTOR_SCHEDULER
};

/* Amounts are 0 where nothing is known. */
struct allocation {
    enum grantor grantor;

    /* On this node, for `ranks` ranks together. A quota can give part of a CPU. */
    double cpus;
    uint64_t memory_bytes;
    uint64_t gpus;
    uint64_t ranks;
    uint64_t requested_cpus; /* only where the scheduler rounded the request up to whole cores */
    bool is_part;            /* a step that has only some of its job's CPUs */

    uint64_t time_ns;   /* the job's limit */
    uint64_t before_ns; /* how much of that limit had passed when the run started */
};

void allocation_describe(const struct allocation *allocation, cJSON *header);

/* Reads the header's `allocation`. An old header has none, and gets what allocation_complete finds.
 */
struct allocation allocation_decode(const cJSON *header, const struct job_identity *job);

/* Fills in the limits that the header's `cgroup` and `machine` show. */
void allocation_complete(struct allocation *allocation, const cJSON *header,
                         const struct job_identity *job);

#endif
