#include "timem/base/tally.h"

#include "timem/base/array.h"

#include <stdlib.h>
#include <string.h>

/* FNV-1a */
uint64_t tally_hash(const void *bytes, size_t size)
{
    const unsigned char *key = bytes;
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ key[i]) * UINT64_C(0x100000001b3);
    }
    return hash;
}

static struct tally_entry *search(struct tally_entry *entry, const void *key, size_t size)
{
    while (entry && (entry->key_size != size || memcmp(entry->key, key, size) != 0)) {
        entry = entry->same_hash;
    }
    return entry;
}

struct tally_entry *tally_find(const struct tally *tally, const char *key)
{
    size_t size = strlen(key);
    return search(idmap_get(&tally->by_hash, tally_hash(key, size)), key, size);
}

struct tally_entry *tally_add_bytes(struct tally *tally, const void *key, size_t size,
                                    uint64_t amount)
{
    uint64_t hash = tally_hash(key, size);
    struct tally_entry *chain = idmap_get(&tally->by_hash, hash);
    struct tally_entry *entry = search(chain, key, size);
    if (!entry) {
        entry = calloc(1, sizeof *entry + size + 1);
        if (!entry || !ARRAY_RESERVE(tally->entries, tally->capacity, tally->count + 1) ||
            !idmap_put(&tally->by_hash, hash, entry)) {
            free(entry);
            return NULL;
        }
        memcpy(entry->key, key, size);
        entry->key_size = size;
        entry->same_hash = chain;
        entry->index = tally->count;
        tally->entries[tally->count++] = entry;
    }
    entry->count++;
    entry->sum += amount;
    return entry;
}

struct tally_entry *tally_add(struct tally *tally, const char *key, uint64_t amount)
{
    return tally_add_bytes(tally, key, strlen(key), amount);
}

static int by_falling_sum(const void *left, const void *right)
{
    const struct tally_entry *a = *(struct tally_entry *const *)left;
    const struct tally_entry *b = *(struct tally_entry *const *)right;
    return a->sum != b->sum ? COMPARE(b->sum, a->sum) : strcmp(a->key, b->key);
}

void tally_sort(struct tally *tally)
{
    ARRAY_SORT(tally->entries, tally->count, by_falling_sum);
}

void tally_free(struct tally *tally)
{
    for (size_t i = 0; i < tally->count; i++) {
        free(tally->entries[i]->data);
        free(tally->entries[i]);
    }
    free(tally->entries);
    idmap_free(&tally->by_hash, NULL);
    *tally = (struct tally){0};
}
