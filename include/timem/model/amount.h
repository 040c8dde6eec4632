/* Sums of figures from recordings, which may be unknown or absurd. A sum stops at INT64_MAX. */
#ifndef TIMEM_AMOUNT_H
#define TIMEM_AMOUNT_H

#include "timem/base/json.h"
#include "timem/base/number.h"

/* Gives 0 for an item that is missing, negative, too large or no number. */
static inline uint64_t amount_as(const cJSON *item)
{
    uint64_t amount = json_as_u64(item);
    return amount > INT64_MAX ? 0 : amount;
}

static inline uint64_t amount_get(const cJSON *object, const char *key)
{
    return amount_as(json_get(object, key));
}

/* Adds two amounts, leaving out one that is unknown. Gives UINT64_MAX if neither is. */
static inline uint64_t amount_sum(uint64_t a, uint64_t b)
{
    if (a > INT64_MAX || b > INT64_MAX) {
        return u64_min(a, b) > INT64_MAX ? UINT64_MAX : u64_min(a, b);
    }
    return u64_min(a + b, INT64_MAX);
}

/* How far a counter has risen from `base`; UINT64_MAX if either is unknown. */
static inline uint64_t amount_growth(uint64_t value, uint64_t base)
{
    return value == UINT64_MAX || base == UINT64_MAX ? UINT64_MAX : u64_excess(value, base);
}

#endif
