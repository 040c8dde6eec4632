#include "timem/sources/pid_table.h"

#include "timem/base/array.h"

#include <stdlib.h>

void *pid_table_mark(struct pid_table *table, pid_t id, size_t size)
{
    struct pid_entry *entry = idmap_get(&table->by_id, (uint64_t)id);
    if (!entry) {
        entry = calloc(1, size);
        if (!entry || !ARRAY_RESERVE(table->entries, table->capacity, table->count + 1) ||
            !idmap_put(&table->by_id, (uint64_t)id, entry)) {
            free(entry);
            return NULL;
        }
        entry->id = id;
        table->entries[table->count++] = entry;
    }
    entry->is_present = true;
    return entry;
}

void pid_table_sweep(struct pid_table *table, void (*leave)(void *context, void *entry),
                     void *context)
{
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++) {
        struct pid_entry *entry = table->entries[i];
        if (entry->is_present) {
            entry->is_present = false;
            table->entries[kept++] = entry;
            continue;
        }
        if (leave) {
            leave(context, entry);
        }
        free(idmap_take(&table->by_id, (uint64_t)entry->id));
    }
    table->count = kept;
}

void pid_table_free(struct pid_table *table)
{
    idmap_free(&table->by_id, free);
    free(table->entries);
    *table = (struct pid_table){0};
}
