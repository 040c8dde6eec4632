/* What a run's time went to, other than its work. The recorder gathers the evidence, and stores
 * each cause that took a noticeable time in the summary's `usage`. */
#ifndef TIMEM_CAUSES_H
#define TIMEM_CAUSES_H

#include "timem/base/json.h"

enum cause_id {
    CAUSE_SMALL_IO, /* counts the calls */
    CAUSE_MANY_FILES,
    CAUSE_SYNC,
    CAUSE_PAGE_FAULTS, /* counts them; its bytes were seen to be given back */
    CAUSE_PROCESS_STARTS,
    CAUSE_SWITCHES, /* counts them */
    CAUSE_NETWORK,
    CAUSE_LOADING, /* counts the processes */

    /* These three count the time of the job's threads that ran or waited to. */
    CAUSE_BOTTLENECK,
    CAUSE_SERIAL,
    CAUSE_PARALLEL,
    CAUSE_COUNT
};

/* All but `all_ns` is of the program that lost the most time to the cause. Times are wall time. */
struct cause {
    char program[16]; /* any bytes */
    uint64_t t_ns;
    uint64_t count;
    uint64_t bytes;
    uint64_t all_ns;
};

#define CAUSE_KEY_COUNT 4
extern const char *const cause_keys[CAUSE_KEY_COUNT]; /* of the amounts, in that order */

/* For summary_object_at. */
const char *cause_path(enum cause_id id);

/* All zeros if the summary lacks it. */
struct cause cause_decode(const cJSON *summary, enum cause_id id);

#endif
