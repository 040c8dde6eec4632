/* One quantity over time, in constant memory, for a sparkline. Start from {0}. */
#ifndef TIMEM_ANALYZE_STRIP_H
#define TIMEM_ANALYZE_STRIP_H

#include <stddef.h>
#include <stdint.h>

#define STRIP_CELLS 512

struct strip {
    unsigned shift; /* a cell is 2^shift nanoseconds wide */
    struct strip_cell {
        double known_ns;
        double integral;
        double highest;
    } cells[STRIP_CELLS];
};

/* The quantity stood at `level` from one time to another, or at an instant if they are the same. */
void strip_add(struct strip *strip, uint64_t from_ns, uint64_t to_ns, double level);

/* Over a stretch of time; NaN if nothing is known of it. */
double strip_mean(const struct strip *strip, uint64_t from_ns, uint64_t to_ns);
double strip_highest(const struct strip *strip, uint64_t from_ns, uint64_t to_ns);

#endif
