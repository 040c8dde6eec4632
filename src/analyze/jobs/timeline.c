#include "timeline.h"

#include "timem/base/array.h"
#include "timem/base/number.h"

#include <stdlib.h>

#define POINTS_MIN 16

struct change {
    uint64_t unix_ns;
    uint64_t amount; /* modulo 2^64 */
};

struct timeline timeline_create(size_t limit)
{
    /* A power of two halves evenly, and fills a growing array exactly. */
    size_t rounded = POINTS_MIN;
    while (rounded * 2 <= limit) {
        rounded *= 2;
    }
    return (struct timeline){.limit = rounded, .stride = 1, .exact = true};
}

void timeline_free(struct timeline *timeline)
{
    free(timeline->points);
    *timeline = (struct timeline){0};
}

static void halve(struct timeline *timeline)
{
    struct timeline_point *points = timeline->points;
    timeline->count /= 2;
    for (size_t i = 0; i < timeline->count; i++) {
        points[i] = (struct timeline_point){points[2 * i].unix_ns,
                                            u64_max(points[2 * i].level, points[2 * i + 1].level)};
    }
    timeline->stride *= 2;
    timeline->exact = false;
}

bool timeline_add(struct timeline *timeline, uint64_t unix_ns, uint64_t level)
{
    /* The wall clock can be set back. */
    timeline->end_unix_ns = u64_max(timeline->end_unix_ns, unix_ns);
    timeline->highest = u64_max(timeline->highest, level);
    if (timeline->stride == 1 && timeline->count > 0 &&
        timeline->points[timeline->count - 1].level == level) {
        return true;
    }
    if (timeline->samples++ % timeline->stride != 0) {
        struct timeline_point *last = &timeline->points[timeline->count - 1];
        last->level = u64_max(last->level, level);
        return true;
    }
    if (timeline->count == timeline->limit) {
        halve(timeline);
    }
    if (!ARRAY_RESERVE(timeline->points, timeline->capacity, timeline->count + 1)) {
        return false;
    }
    timeline->points[timeline->count++] = (struct timeline_point){timeline->end_unix_ns, level};
    return true;
}

void timeline_trim(struct timeline *timeline)
{
    struct timeline_point *points =
        timeline->count > 0 ? reallocarray(timeline->points, timeline->count, sizeof *points)
                            : NULL;
    if (points) {
        timeline->points = points;
        timeline->capacity = timeline->count;
    }
}

static int by_time(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    return (a->unix_ns > b->unix_ns) - (a->unix_ns < b->unix_ns);
}

static size_t list_changes(const struct timeline *timeline, struct change *changes)
{
    size_t count = 0;
    uint64_t level = 0;
    for (size_t i = 0; i < timeline->count; i++) {
        const struct timeline_point *point = &timeline->points[i];
        if (point->level != level) {
            changes[count++] = (struct change){point->unix_ns, point->level - level};
            level = point->level;
        }
    }
    /* The last level counts for its own instant. */
    changes[count++] = (struct change){timeline->end_unix_ns + 1, 0 - level};
    return count;
}

bool timeline_find_peak(const struct timeline *const *timelines, size_t count,
                        struct timeline_point *peak)
{
    size_t room = 1;
    for (size_t i = 0; i < count; i++) {
        room += timelines[i]->count + 1;
    }
    struct change *changes = calloc(room, sizeof *changes);
    if (!changes) {
        return false;
    }
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        used += list_changes(timelines[i], changes + used);
    }
    qsort(changes, used, sizeof *changes, by_time);
    *peak = (struct timeline_point){0};
    uint64_t sum = 0;
    for (size_t i = 0; i < used; i++) {
        sum += changes[i].amount;
        bool instant_ends = i + 1 == used || changes[i + 1].unix_ns != changes[i].unix_ns;
        if (instant_ends && sum > peak->level) {
            *peak = (struct timeline_point){changes[i].unix_ns, sum};
        }
    }
    free(changes);
    return true;
}
