/* A stored outline's memory, and the peak of the sum of several. */
#include "thinning.h"

#include "timem/base/array.h"
#include "timem/fold/outline.h"
#include "timem/model/amount.h"

#include <stdlib.h>

struct change {
    uint64_t unix_ns; /* first, for compare_u64 */
    uint64_t bytes;   /* modulo 2^64 */
};

static struct rss_curve *create(const struct thinned *points, uint64_t end_unix_ns)
{
    struct rss_curve *curve = points->count > 0 && !points->failed
                                  ? malloc(sizeof *curve + points->count * sizeof *curve->points)
                                  : NULL;
    if (curve) {
        *curve = (struct rss_curve){.end_unix_ns = end_unix_ns, .count = points->count};
        for (size_t i = 0; i < points->count; i++) {
            const uint64_t *point = thinned_point(points, i);
            curve->points[i] = (struct rss_point){point[POINT_TIME], point[POINT_LEVEL]};
            curve->highest = u64_max(curve->highest, point[POINT_LEVEL]);
        }
    }
    return curve;
}

struct rss_curve *rss_curve_create(const cJSON *summary, size_t limit)
{
    const cJSON *part = json_get(json_get(summary, "outline"), "memory");
    const cJSON *level = cJSON_GetArrayItem(json_get(part, "rss_bytes"), 0);
    const cJSON *length = cJSON_GetArrayItem(json_get(part, "held_ns"), 0);
    struct thinned points = {.width = POINT_LEVEL + 1, .limit = u64_max(limit, 2)};
    uint64_t unix_ns = amount_get(part, "from_unix_ns");
    for (; level && length; level = level->next, length = length->next) {
        thinned_add(&points, (const uint64_t[]){unix_ns, amount_as(level)});
        unix_ns = amount_sum(unix_ns, amount_as(length));
    }
    struct rss_curve *curve = create(&points, unix_ns);
    if (curve) {
        curve->ticks = amount_get(part, "ticks");
        curve->is_exact = cJSON_IsTrue(json_get(part, "is_exact")) && !points.lost_levels &&
                          amount_get(json_get(summary, "quality"), "dropped") == 0;
    }
    thinned_free(&points);
    return curve;
}

struct rss_curve *rss_curve_create_flat(uint64_t from_unix_ns, uint64_t to_unix_ns, uint64_t bytes)
{
    /* A run that starts at the instant at which this one ends does not overlap it. */
    uint64_t numbers[] = {from_unix_ns, bytes, u64_max(to_unix_ns, from_unix_ns + 1), 0};
    return create(&(struct thinned){.width = POINT_LEVEL + 1, .numbers = numbers, .count = 2},
                  numbers[2]);
}

static size_t list_changes(const struct rss_curve *curve, struct change *changes)
{
    uint64_t level = 0;
    for (size_t i = 0; i < curve->count; i++) {
        changes[i] = (struct change){curve->points[i].unix_ns, curve->points[i].bytes - level};
        level = curve->points[i].bytes;
    }
    /* The last level counts for its own instant. */
    changes[curve->count] = (struct change){curve->end_unix_ns + 1, 0 - level};
    return curve->count + 1;
}

bool rss_curves_find_peak(const struct rss_curve *const *curves, size_t count,
                          struct rss_peak *peak)
{
    *peak = (struct rss_peak){.is_exact = true, .is_simultaneous = true};
    size_t room = 1;
    for (size_t i = 0; i < count; i++) {
        room += curves[i]->count + 1;
        peak->is_exact &= curves[i]->is_exact;
        peak->is_simultaneous &=
            i == 0 || (curves[i]->ticks && curves[i]->ticks == curves[0]->ticks);
    }
    peak->is_simultaneous &= peak->is_exact;
    struct change *changes = calloc(room, sizeof *changes);
    if (!changes) {
        return false;
    }
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        used += list_changes(curves[i], changes + used);
    }
    qsort(changes, used, sizeof *changes, compare_u64);
    uint64_t sum = 0;
    for (size_t i = 0; i < used; i++) {
        sum += changes[i].bytes;
        bool instant_ends = i + 1 == used || changes[i + 1].unix_ns != changes[i].unix_ns;
        if (instant_ends && sum > peak->bytes) {
            peak->bytes = sum;
            peak->unix_ns = changes[i].unix_ns;
        }
    }
    free(changes);
    return true;
}
