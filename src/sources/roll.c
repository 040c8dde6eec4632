#include "timem/sources/roll.h"

#include "timem/base/array.h"

#include <stdlib.h>

void *roll_call(struct roll *roll, pid_t id, size_t size)
{
    struct roll_entry *entry = idmap_get(&roll->by_id, (uint64_t)id);
    if (!entry) {
        entry = calloc(1, size);
        if (!entry || !ARRAY_RESERVE(roll->entries, roll->capacity, roll->count + 1) ||
            !idmap_put(&roll->by_id, (uint64_t)id, entry)) {
            free(entry);
            return NULL;
        }
        entry->id = id;
        roll->entries[roll->count++] = entry;
    }
    entry->is_present = true;
    return entry;
}

void roll_sweep(struct roll *roll, void (*leave)(void *context, void *entry), void *context)
{
    size_t kept = 0;
    for (size_t i = 0; i < roll->count; i++) {
        struct roll_entry *entry = roll->entries[i];
        if (entry->is_present) {
            entry->is_present = false;
            roll->entries[kept++] = entry;
            continue;
        }
        if (leave) {
            leave(context, entry);
        }
        free(idmap_take(&roll->by_id, (uint64_t)entry->id));
    }
    roll->count = kept;
}

void roll_free(struct roll *roll)
{
    idmap_free(&roll->by_id, free);
    free(roll->entries);
    *roll = (struct roll){0};
}
