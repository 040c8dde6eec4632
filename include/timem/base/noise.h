/* How far a change between two sets of runs can be told from their noise. Each new run is set
 * against each base run, which is Mann and Whitney's test: it assumes no shape of the noise, and a
 * stray slow run cannot sway it much. */
#ifndef TIMEM_NOISE_H
#define TIMEM_NOISE_H

#include <stdbool.h>
#include <stddef.h>

/* The most runs on one side. Every pair of runs is held in memory. */
#define REPEATS_MAX 1000

/* With this many runs on each side, a change can be told from noise. */
#define REPEATS_ENOUGH 3

/* One figure of each run of a side, in rising order. A long double holds every count exactly. */
struct run_values {
    long double *values;
    size_t count;
};

/* In percent. The true change lies below `low` one time in 20 at most, and likewise above `high`.
 * With too few runs for that, they are the least and the greatest change of any pair. */
struct change_range {
    double low;
    double high;
};

void run_values_sort(struct run_values runs);
long double run_values_median(struct run_values runs);

/* From the lowest to the highest, in percent of the median. */
double run_values_spread(struct run_values runs);

/* Infinite for a rise from zero. */
double percent_change(long double base, long double new);

bool noise_can_be_told(size_t base_count, size_t new_count);

struct change_range noise_find_range(struct run_values base, struct run_values new);

#endif
