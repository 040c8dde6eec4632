#include "timem/base/idmap.h"

#include <stdlib.h>

static size_t home_of(const struct idmap *map, uint64_t id)
{
    return (size_t)(id * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (map->capacity - 1);
}

/* The slot that holds `id`, or the empty one where it belongs. */
static struct idmap_slot *slot_of(const struct idmap *map, uint64_t id)
{
    size_t at = home_of(map, id);
    while (map->slots[at].value && map->slots[at].id != id) {
        at = (at + 1) & (map->capacity - 1);
    }
    return &map->slots[at];
}

void *idmap_get(const struct idmap *map, uint64_t id)
{
    return map->count ? slot_of(map, id)->value : NULL;
}

static bool grow(struct idmap *map)
{
    struct idmap grown = {.capacity = map->capacity ? map->capacity * 2 : 16, .count = map->count};
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots) {
        return false;
    }
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].value) {
            *slot_of(&grown, map->slots[i].id) = map->slots[i];
        }
    }
    free(map->slots);
    *map = grown;
    return true;
}

bool idmap_put(struct idmap *map, uint64_t id, void *value)
{
    if (map->count * 2 >= map->capacity && !grow(map)) {
        return false;
    }
    struct idmap_slot *slot = slot_of(map, id);
    map->count += !slot->value;
    *slot = (struct idmap_slot){id, value};
    return true;
}

void *idmap_take(struct idmap *map, uint64_t id)
{
    void *value = idmap_get(map, id);
    if (!value) {
        return NULL;
    }
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(slot_of(map, id) - map->slots);
    /* Pull back each later entry whose search would otherwise stop at the hole. */
    for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        if (((at - home_of(map, map->slots[at].id)) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].value = NULL;
    map->count--;
    return value;
}

void idmap_clear(struct idmap *map)
{
    for (size_t i = 0; i < map->capacity; i++) {
        map->slots[i].value = NULL;
    }
    map->count = 0;
}

void idmap_free(struct idmap *map, void (*free_value)(void *))
{
    for (size_t i = 0; free_value && i < map->capacity; i++) {
        if (map->slots[i].value) {
            free_value(map->slots[i].value);
        }
    }
    free(map->slots);
    *map = (struct idmap){0};
}
