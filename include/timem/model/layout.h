/* The columns of a recording's samples. The built-in metrics keep their fixed indexes, whether the
 * recording has them or not; the counters of -e come next, and then all that sources declare. */
#ifndef TIMEM_LAYOUT_H
#define TIMEM_LAYOUT_H

#include "timem/base/tally.h"
#include "timem/model/metrics.h"

#define COUNTERS_MAX 64
#define LAYOUT_ADDED_MAX 256 /* the counters included */
#define LAYOUT_MAX (METRIC_COUNT + LAYOUT_ADDED_MAX)

/* The index of no column. */
#define LAYOUT_NONE SIZE_MAX

/* Start from {0}. It borrows the columns' strings. */
struct layout {
    size_t added_count;
    bool has[LAYOUT_MAX];
    struct column added[LAYOUT_ADDED_MAX];
};

/* One more than the highest index. A column that `has` leaves out is unknown in every sample. */
static inline size_t layout_count(const struct layout *layout)
{
    return METRIC_COUNT + layout->added_count;
}

static inline const struct column *layout_column(const struct layout *layout, size_t index)
{
    return index < METRIC_COUNT ? &metrics[index] : &layout->added[index - METRIC_COUNT];
}

/* Gives the column's index, which for a built-in name is its fixed one; LAYOUT_NONE if it is full.
 */
size_t layout_add(struct layout *layout, const struct column *column);

/* Copies only the columns in use, which is far cheaper than assigning the struct. */
void layout_copy(struct layout *to, const struct layout *from);

/* The first column of that name that the layout has, or LAYOUT_NONE. */
size_t layout_find(const struct layout *layout, const char *name);

/* How many counters of -e there are. The first is at METRIC_COUNT. */
size_t layout_event_count(const struct layout *layout);

/* The columns of several layouts, joined by name. It owns its strings. Past the built-in metrics,
 * the order is that of first appearance. Start from {0}. */
struct layout_union {
    struct layout layout;
    struct tally strings;
    bool is_overfull;   /* some columns were left out */
    const char *unlike; /* a name that has several units or kinds, of which the first is kept */
};

/* Fills `places`, unless it is NULL, with the union's index for each of the layout's, or
 * LAYOUT_NONE. False without memory. */
bool layout_union_add(struct layout_union *all, const struct layout *layout, size_t *places);
void layout_union_free(struct layout_union *all);

#endif
