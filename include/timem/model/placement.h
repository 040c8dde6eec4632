/* Where a run's busy threads were allowed to run, and whether they got those CPUs: the summary's
 * `placement`, or in a `placement` event, the part of it since the one before. */
#ifndef TIMEM_PLACEMENT_H
#define TIMEM_PLACEMENT_H

#include "timem/base/cpu_list.h"
#include "timem/base/json.h"
#include "timem/model/channel.h"

/* Start from {0}. Nothing is known on a node with more CPUs than a cpu_set_t holds. */
struct placement {
    cpu_set_t cpus;
    uint64_t contended_ns; /* that threads waited while other processes ran on those */

    /* For how long more busy threads than CPUs were bound to the same ones while the job had one to
     * spare; and the last such case. */
    uint64_t shared_ns;
    cpu_set_t shared_cpus;
    uint64_t shared_threads;
    uint64_t shared_processes;
};

void placement_add(struct placement *sum, const struct placement *later);
void placement_send(struct channel *channel, const struct placement *placement, uint64_t t_ns);
cJSON *placement_create_json(struct placement placement);

/* From an event or the summary's part, which may be NULL. */
struct placement placement_decode(const cJSON *record);

#endif
