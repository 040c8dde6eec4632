/* What a source remembers of each thread or process from one look at the job to the next. Entries
 * never move, and only a new one allocates. Start from {0}. */
#ifndef TIMEM_SOURCES_PID_TABLE_H
#define TIMEM_SOURCES_PID_TABLE_H

#include "timem/base/idmap.h"

#include <sys/types.h>

/* The first member of an entry. */
struct pid_entry {
    pid_t id;
    bool is_present; /* since the last sweep */
};

struct pid_table {
    struct idmap by_id;
    struct pid_entry **entries;
    size_t count;
    size_t capacity;
};

/* Marks the entry as present, and first adds one of `size` zeros if need be. NULL without memory.
 */
void *pid_table_mark(struct pid_table *table, pid_t id, size_t size);

/* Frees the entries that were not called, each after `leave`, unless that is NULL. */
void pid_table_sweep(struct pid_table *table, void (*leave)(void *context, void *entry),
                     void *context);
void pid_table_free(struct pid_table *table);

#endif
