/* What a source remembers of each thread or process from one look at the job to the next. Entries
 * never move, and only a new one allocates. Start from {0}. */
#ifndef TIMEM_SOURCES_ROLL_H
#define TIMEM_SOURCES_ROLL_H

#include "timem/base/idmap.h"

#include <sys/types.h>

/* The first member of an entry. */
struct roll_entry {
    pid_t id;
    bool is_present; /* since the last sweep */
};

struct roll {
    struct idmap by_id;
    struct roll_entry **entries;
    size_t count;
    size_t capacity;
};

/* Marks the entry as present, and first adds one of `size` zeros if need be. NULL without memory.
 */
void *roll_call(struct roll *roll, pid_t id, size_t size);

/* Frees the entries that were not called, each after `leave`, unless that is NULL. */
void roll_sweep(struct roll *roll, void (*leave)(void *context, void *entry), void *context);
void roll_free(struct roll *roll);

#endif
