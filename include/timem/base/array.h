/* Growing arrays. */
#ifndef TIMEM_ARRAY_H
#define TIMEM_ARRAY_H

#include <stdbool.h>
#include <stdlib.h>

/* The result that qsort wants for two numbers. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Grows the array `items` to hold at least `needed`. Returns false, changing nothing, if memory
 * runs out. */
#define ARRAY_RESERVE(items, capacity, needed)                                                     \
    array_reserve(&(items), &(capacity), (needed), sizeof(*(items)))

bool array_reserve(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

/* qsort, for an array that may be NULL while it is empty. */
#define ARRAY_SORT(items, count, compare)                                                          \
    ((count) > 0 ? qsort(items, count, sizeof *(items), compare) : (void)0)

/* For qsort: orders uint64_t values, or structs by a first member of that type. */
int compare_u64(const void *left, const void *right);

#endif
