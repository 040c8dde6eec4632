/* A table of what a source remembers about each thread or process, by id. Mark each one that is
 * still there, then sweep out the rest. Entries never move, and only a new one allocates. Start
 * from {0}. */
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

/* Marks the entry for `id` as present, first adding one of `size` zero bytes if there is none.
 * Returns NULL if memory runs out. */
void *pid_table_mark(struct pid_table *table, pid_t id, size_t size);

/* Frees the entries that were not marked since the last sweep. Each is first passed to `leave`,
 * unless that is NULL. */
void pid_table_sweep(struct pid_table *table, void (*leave)(void *context, void *entry),
                     void *context);
void pid_table_free(struct pid_table *table);

#endif
