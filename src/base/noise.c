#include "timem/base/noise.h"

#include "timem/base/array.h"
#include "timem/base/number.h"

#include <math.h>
#include <stdlib.h>

#define ONE_TIME_IN 20
#define NORMAL_DEVIATIONS 1.6448536269514722 /* exceeded one time in 20 */

/* With more runs than this on both sides, the normal curve is as good as counting. */
#define COUNTED_MAX 20

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const long double *)left, *(const long double *)right);
}

void run_values_sort(struct run_values runs)
{
    qsort(runs.values, runs.count, sizeof *runs.values, by_value);
}

long double run_values_median(struct run_values runs)
{
    long double below = runs.values[(runs.count - 1) / 2];
    return below + (runs.values[runs.count / 2] - below) / 2;
}

double run_values_spread(struct run_values runs)
{
    long double width = runs.values[runs.count - 1] - runs.values[0];
    return width == 0 ? 0 : (double)(100 * width / run_values_median(runs));
}

double percent_change(long double base, long double new)
{
    long double rise = new - base;
    return rise == 0 ? 0 : base == 0 && rise > 0 ? INFINITY : (double)(100 * rise / base);
}

/* Counts the ways in which the two sides' runs can interleave. With noise alone, all are equally
 * likely. */
static double count_orders(size_t few, size_t many)
{
    double orders = 1;
    for (size_t i = 1; i <= few; i++) {
        orders = orders * (double)(many + i) / (double)i;
    }
    return orders;
}

bool noise_can_be_told(size_t base_count, size_t new_count)
{
    return count_orders(base_count, new_count) >= ONE_TIME_IN;
}

/* The critical value of Mann and Whitney's U at 5%: how many of the lowest pairs, and as many of
 * the highest, the range may leave out. It is 0 if there are too few runs. `ways` has room for a
 * number for each pair. */
static size_t count_spare_pairs(size_t few, size_t many, long double *ways)
{
    size_t pairs = few * many;
    if (few > COUNTED_MAX) {
        double deviation = sqrt((double)pairs * (double)(few + many + 1) / 12);
        return (size_t)((double)pairs / 2 - 0.5 - NORMAL_DEVIATIONS * deviation);
    }
    /* ways[k] counts the orders with k such pairs: it is a term of a Gaussian binomial. */
    for (size_t k = 0; k < pairs; k++) {
        ways[k] = k == 0;
    }
    for (size_t i = 1; i <= few; i++) {
        for (size_t k = pairs - 1; k >= many + i; k--) {
            ways[k] -= ways[k - many - i];
        }
        for (size_t k = i; k < pairs; k++) {
            ways[k] += ways[k - i];
        }
    }
    double orders = count_orders(few, many);
    size_t spare = 0;
    for (long double sum = 1; spare + 1 < pairs; spare++) {
        sum += ways[spare + 1];
        if (sum * ONE_TIME_IN > orders) {
            break;
        }
    }
    return spare;
}

struct change_range noise_find_range(struct run_values base, struct run_values new)
{
    size_t pairs = base.count * new.count;
    long double *changes = calloc(pairs, sizeof *changes);
    size_t spare =
        count_spare_pairs(u64_min(base.count, new.count), u64_max(base.count, new.count), changes);
    for (size_t i = 0; i < base.count; i++) {
        for (size_t k = 0; k < new.count; k++) {
            changes[i * new.count + k] = percent_change(base.values[i], new.values[k]);
        }
    }
    run_values_sort((struct run_values){changes, pairs});
    struct change_range range = {(double)changes[spare], (double)changes[pairs - 1 - spare]};
    free(changes);
    return range;
}
