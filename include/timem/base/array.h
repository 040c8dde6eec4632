/* Growing arrays. */
#ifndef TIMEM_ARRAY_H
#define TIMEM_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

/* The result that qsort wants for two numbers. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Grows the array `items` to hold at least `needed`. Returns false, changing nothing, if memory
 * runs out. */
#define ARRAY_RESERVE(items, capacity, needed)                                                     \
    array_reserve(&(items), &(capacity), (needed), sizeof(*(items)))

bool array_reserve(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

#endif
