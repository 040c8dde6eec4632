#include "growth.h"

#include "timem/base/clock.h"

#include <math.h>
#include <stdbool.h>

#define FIRST_WIDTH_NS (100 * NS_PER_MS)
#define POINTS_NEEDED 8

/* A job frees its memory as it ends. */
#define FALLING_POINTS_IGNORED 3

/* A jump at the start would pass for a part of the rise. */
#define HEAD_SHARE 0.1

/* How far a point may lie off the straight line, as a share of the whole rise. */
#define BEND_MAX 0.15

/* The last eighth of the time must keep half the pace: loading levels off. */
#define TAIL_SHARE 0.125
#define TAIL_PACE 0.5

static void put(struct growth *growth, struct growth_point point)
{
    struct growth_point *last = &growth->points[growth->count > 0 ? growth->count - 1 : 0];
    if (growth->count == 0 || last->t_ns / growth->width_ns != point.t_ns / growth->width_ns) {
        growth->points[growth->count++] = point;
    } else if (point.level < last->level) {
        *last = point;
    }
}

void growth_add(struct growth *growth, uint64_t t_ns, uint64_t level)
{
    growth->width_ns = growth->width_ns ? growth->width_ns : FIRST_WIDTH_NS;
    while (growth->count == GROWTH_POINTS) {
        growth->width_ns *= 2;
        growth->count = 0;
        for (size_t i = 0; i < GROWTH_POINTS; i++) {
            put(growth, growth->points[i]);
        }
    }
    put(growth, (struct growth_point){t_ns, level});
}

static double pace(const struct growth_point *from, const struct growth_point *to)
{
    return ((double)to->level - (double)from->level) / (double)(to->t_ns - from->t_ns);
}

static bool is_straight(const struct growth_point *from, const struct growth_point *to)
{
    double slope = pace(from, to);
    double rise = (double)to->level - (double)from->level;
    for (const struct growth_point *point = from; point < to; point++) {
        double line = (double)from->level + slope * (double)(point->t_ns - from->t_ns);
        if (!(fabs((double)point->level - line) < BEND_MAX * rise)) {
            return false;
        }
    }
    return true;
}

struct rise growth_find_rise(const struct growth *growth)
{
    if (growth->count < POINTS_NEEDED + FALLING_POINTS_IGNORED) {
        return (struct rise){0};
    }
    const struct growth_point *first = growth->points;
    const struct growth_point *last = first + growth->count - 1;
    for (int i = 0; i < FALLING_POINTS_IGNORED && last->level < last[-1].level; i++) {
        last--;
    }
    double whole_ns = (double)(last->t_ns - first->t_ns);
    const struct growth_point *tail = last - 1;
    while (tail > first && (double)(last->t_ns - tail->t_ns) < TAIL_SHARE * whole_ns) {
        tail--;
    }
    for (const struct growth_point *from = first;
         last - from >= POINTS_NEEDED - 1 && (double)(last->t_ns - from->t_ns) >= whole_ns / 2;
         from++) {
        if ((double)(from->t_ns - first->t_ns) >= HEAD_SHARE * whole_ns &&
            is_straight(from, last) && pace(tail, last) >= TAIL_PACE * pace(from, last)) {
            return (struct rise){*from, *last};
        }
    }
    return (struct rise){0};
}
