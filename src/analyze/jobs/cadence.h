/* Whether ranks were sampled at the same moments, and which moment a sample stands for. */
#ifndef TIMEM_CADENCE_H
#define TIMEM_CADENCE_H

#include "timem/base/json.h"
#include "timem/model/sample.h"

struct cadence {
    bool is_aligned;
    bool is_automatic;
    double first_freq;
    uint64_t changes; /* a hash of the periods that timem-ctl set */
};

struct cadence cadence_create(const cJSON *header);
void cadence_add_rate(struct cadence *cadence, const cJSON *event);
bool cadence_is_shared(const struct cadence *a, const struct cadence *b);

/* Ranks take a tick some microseconds apart. Summed in that order, memory that one gave up and
 * another gained would count twice. So a prompt tick stands for the moment at which it was due,
 * unless that precedes `earliest_unix_ns`. */
uint64_t cadence_moment(const struct cadence *cadence, const struct sample *sample,
                        uint64_t earliest_unix_ns);

#endif
