/* Events that are read together. A reading interrupts each CPU that the job runs on, and a group
 * needs only one.
 *
 * The kernel gives a group all the counters that it needs or none, and others may take counters at
 * any time: a node's monitor, or the job itself. So a group of hardware events has a spare of each,
 * which is on its own and can take turns. The first reading that shows a shortage changes over to
 * those for good; groups are therefore only for those who read often. */
#ifndef TIMEM_COUNTERS_GROUP_H
#define TIMEM_COUNTERS_GROUP_H

#include "direct.h"

#define GROUP_MAX 32

struct member {
    int fd;
    int spare;
    struct event_reading last; /* of `fd` */
    struct event_total total;
};

struct group {
    size_t count; /* 0 unless it is open */
    int leader;
    bool is_on_spares;
    struct member members[GROUP_MAX];
};

/* Like direct_open, for up to GROUP_MAX events that all need the PMU or all do not. False if the
 * kernel will not have them together. */
bool group_open(struct group *group, const struct event_code *codes, size_t count, pid_t pid);
void group_close(struct group *group);

/* Updates each member's total. */
void group_read(struct group *group);

#endif
