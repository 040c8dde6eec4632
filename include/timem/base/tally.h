/* Sums by key, in order of first appearance. It also serves to number strings. Start from {0}. */
#ifndef TIMEM_TALLY_H
#define TIMEM_TALLY_H

#include "timem/base/idmap.h"

struct tally_entry {
    uint64_t count; /* how often the key was added */
    uint64_t sum;
    size_t index; /* in order of first appearance */
    void *data;   /* the caller's; freed with free() */
    size_t key_size;
    struct tally_entry *same_hash;
    char key[]; /* followed by a NUL */
};

struct tally {
    struct tally_entry **entries;
    size_t count;
    size_t capacity;
    struct idmap by_hash;
};

/* These return the key's entry, which never moves, or NULL without memory. */
struct tally_entry *tally_add(struct tally *tally, const char *key, uint64_t amount);
struct tally_entry *tally_add_bytes(struct tally *tally, const void *key, size_t size,
                                    uint64_t amount);

struct tally_entry *tally_find(const struct tally *tally, const char *key);

uint64_t tally_hash(const void *bytes, size_t size);

/* Orders `entries` by falling sum, then by key. */
void tally_sort(struct tally *tally);
void tally_free(struct tally *tally);

#endif
