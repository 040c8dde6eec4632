#include "strip.h"

#include "timem/base/number.h"

#include <math.h>
#include <string.h>

static void widen(struct strip *strip)
{
    for (size_t i = 0; i < STRIP_CELLS / 2; i++) {
        struct strip_cell a = strip->cells[2 * i];
        struct strip_cell b = strip->cells[2 * i + 1];
        strip->cells[i] = (struct strip_cell){a.known_ns + b.known_ns, a.integral + b.integral,
                                              fmax(a.highest, b.highest)};
    }
    memset(strip->cells + STRIP_CELLS / 2, 0, sizeof strip->cells / 2);
    strip->shift++;
}

static double overlap_ns(const struct strip *strip, uint64_t cell, uint64_t from_ns, uint64_t to_ns)
{
    return (double)u64_excess(u64_min(to_ns, (cell + 1) << strip->shift),
                              u64_max(from_ns, cell << strip->shift));
}

void strip_add(struct strip *strip, uint64_t from_ns, uint64_t to_ns, double level)
{
    to_ns = u64_max(to_ns, from_ns + 1);
    while ((to_ns - 1) >> strip->shift >= STRIP_CELLS) {
        widen(strip);
    }
    for (uint64_t i = from_ns >> strip->shift; i <= (to_ns - 1) >> strip->shift; i++) {
        struct strip_cell *cell = &strip->cells[i];
        double length = overlap_ns(strip, i, from_ns, to_ns);
        cell->known_ns += length;
        cell->integral += length * level;
        cell->highest = level > cell->highest ? level : cell->highest;
    }
}

static struct strip_cell gather(const struct strip *strip, uint64_t from_ns, uint64_t to_ns)
{
    struct strip_cell sum = {0};
    for (uint64_t i = from_ns >> strip->shift; i < STRIP_CELLS && i << strip->shift < to_ns; i++) {
        double share = ldexp(overlap_ns(strip, i, from_ns, to_ns), -(int)strip->shift);
        sum.known_ns += share * strip->cells[i].known_ns;
        sum.integral += share * strip->cells[i].integral;
        sum.highest = fmax(sum.highest, strip->cells[i].highest);
    }
    return sum;
}

double strip_mean(const struct strip *strip, uint64_t from_ns, uint64_t to_ns)
{
    struct strip_cell sum = gather(strip, from_ns, to_ns);
    return sum.known_ns > 0 ? sum.integral / sum.known_ns : NAN;
}

double strip_highest(const struct strip *strip, uint64_t from_ns, uint64_t to_ns)
{
    struct strip_cell sum = gather(strip, from_ns, to_ns);
    return sum.known_ns > 0 ? sum.highest : NAN;
}
