#include "timeline.h"

#include "timem/base/array.h"
#include "timem/base/number.h"

#include <stdlib.h>
#include <string.h>

#define POINTS_MIN 16
#define PACKED_POINT_MAX 20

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
    free(timeline->packed);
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
    /* The wall clock can be set back. Until it has caught up, the highest level holds. */
    bool is_set_back = unix_ns < timeline->end_unix_ns;
    timeline->exact &= !is_set_back;
    timeline->end_unix_ns = u64_max(timeline->end_unix_ns, unix_ns);
    timeline->highest = u64_max(timeline->highest, level);
    if (timeline->stride == 1 && timeline->count > 0 &&
        timeline->points[timeline->count - 1].level == level) {
        return true;
    }
    if (is_set_back || timeline->samples++ % timeline->stride != 0) {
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

/* Seven bits to a byte, the lowest first; the eighth says that more follow. */
static size_t put_number(unsigned char *out, uint64_t number)
{
    size_t size = 0;
    for (; number >= 0x80; number >>= 7) {
        out[size++] = (unsigned char)(number | 0x80);
    }
    out[size] = (unsigned char)number;
    return size + 1;
}

static uint64_t take_number(const unsigned char **cursor)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        unsigned char byte = *(*cursor)++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return number;
        }
    }
}

/* A point becomes the time since the one before, and the bits in which their levels differ. */
bool timeline_pack(struct timeline *timeline)
{
    unsigned char *bytes = malloc(timeline->count * PACKED_POINT_MAX + 1);
    struct timeline_point last = {0};
    size_t size = 0;
    for (size_t i = 0; bytes && i < timeline->count; last = timeline->points[i++]) {
        size += put_number(bytes + size, timeline->points[i].unix_ns - last.unix_ns);
        size += put_number(bytes + size, timeline->points[i].level ^ last.level);
    }
    free(timeline->points);
    timeline->points = NULL;
    timeline->packed = bytes ? malloc(size + 1) : NULL;
    if (timeline->packed) {
        memcpy(timeline->packed, bytes, size);
    }
    free(bytes);
    return timeline->packed != NULL;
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
    uint64_t unix_ns = 0;
    uint64_t level = 0;
    const unsigned char *cursor = timeline->packed;
    for (size_t i = 0; i < timeline->count; i++) {
        unix_ns += take_number(&cursor);
        uint64_t next = level ^ take_number(&cursor);
        if (next != level) {
            changes[count++] = (struct change){unix_ns, next - level};
            level = next;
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
