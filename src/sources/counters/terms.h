/* The kernel's events that are open on one process. Counters are made of them, and share them. */
#ifndef TIMEM_COUNTERS_TERMS_H
#define TIMEM_COUNTERS_TERMS_H

#include "group.h"

struct term {
    struct event_code code;
    struct direct direct;
    const struct member *member; /* set if the event is read through a group */
    struct event_total total;
};

/* Start with only `pmus` and `pid` (0 for a trial) set. */
struct terms {
    struct pmus pmus;
    pid_t pid;
    size_t count;
    struct term *each;
    struct group software;
    struct group hardware;
};

/* Opens the event unless it is already open. Returns its index, or a negative errno. */
int terms_add(struct terms *terms, const struct event_code *code);

/* Closes all but the first `count` events. It must not be called after terms_group. */
void terms_truncate(struct terms *terms, size_t count);

/* Makes the groups that the kernel allows. Call it once, after the last event is added and before
 * the exec. */
void terms_group(struct terms *terms);

/* Updates each term's total. */
void terms_read(struct terms *terms);

void terms_free(struct terms *terms);

#endif
