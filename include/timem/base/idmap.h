/* A hash table from integers, such as pids, to pointers that it does not own. Start from {0}. */
#ifndef TIMEM_IDMAP_H
#define TIMEM_IDMAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct idmap_slot {
    uint64_t id;
    void *value; /* NULL in an empty slot */
};

struct idmap {
    struct idmap_slot *slots;
    size_t capacity;
    size_t count;
};

void *idmap_get(const struct idmap *map, uint64_t id);

/* Adds or replaces an entry; `value` must not be NULL. Returns false if memory runs out. */
bool idmap_put(struct idmap *map, uint64_t id, void *value);

/* Removes the entry and returns its value, or NULL. */
void *idmap_take(struct idmap *map, uint64_t id);

/* Removes every entry, and keeps the memory for new ones. */
void idmap_clear(struct idmap *map);

/* Calls `free_value`, unless it is NULL, on each value. */
void idmap_free(struct idmap *map, void (*free_value)(void *));

#endif
