/* A level over time, in bounded memory, and the peak of the sum of several. */
#ifndef TIMEM_TIMELINE_H
#define TIMEM_TIMELINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The level holds from this point to the next. */
struct timeline_point {
    uint64_t unix_ns;
    uint64_t level;
};

struct timeline {
    struct timeline_point *points; /* until it is packed */
    unsigned char *packed;
    size_t count;
    size_t capacity;
    size_t limit;
    uint64_t stride; /* samples to a point, which keeps their highest level */
    uint64_t samples;
    uint64_t end_unix_ns;
    uint64_t highest;
    bool exact; /* false once levels may be overstated */
};

/* One that keeps at most about `limit` points. */
struct timeline timeline_create(size_t limit);
void timeline_free(struct timeline *timeline);

/* False without memory. */
bool timeline_add(struct timeline *timeline, uint64_t unix_ns, uint64_t level);

/* After the last point: keeps them in about half the room. False without memory. */
bool timeline_pack(struct timeline *timeline);

/* Of packed ones: the highest sum at one instant, and when it was first reached. False without
 * memory. */
bool timeline_find_peak(const struct timeline *const *timelines, size_t count,
                        struct timeline_point *peak);

#endif
