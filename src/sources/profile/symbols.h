/* Function names by address. Start from {0}, add, sort, then find. */
#ifndef TIMEM_PROFILE_SYMBOLS_H
#define TIMEM_PROFILE_SYMBOLS_H

#include "timem/base/text.h"

#include <stdint.h>

struct symbol {
    uint64_t start;
    uint32_t size; /* 0 if it is not known */
    uint32_t name; /* an offset in `names` */
};

struct symbols {
    struct symbol *items;
    size_t count;
    size_t capacity;
    struct text names;
};

/* Adds a symbol, without any version after an '@'. If memory runs out, the symbol is left out. */
void symbols_add(struct symbols *symbols, uint64_t start, uint64_t size, const char *name);

/* Sorts by address. Of several names for one address, it keeps the one that a programmer would have
 * written. */
void symbols_sort(struct symbols *symbols);

/* The last symbol that starts at or before `address`, whatever its size; or NULL. */
const struct symbol *symbols_before(const struct symbols *symbols, uint64_t address);
const char *symbols_name(const struct symbols *symbols, const struct symbol *symbol);

void symbols_free(struct symbols *symbols);

#endif
