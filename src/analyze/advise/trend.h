/* How a run's time or memory follows the size of its input. */
#ifndef TIMEM_ADVISE_TREND_H
#define TIMEM_ADVISE_TREND_H

#include <stddef.h>

struct observation {
    double input_bytes; /* at least 1 */
    double amount;
};

enum trend_kind {
    TREND_FLAT,   /* it has not followed the input */
    TREND_LINE,   /* `rate` more for each byte */
    TREND_POWER,  /* it grew faster than the input: as the size to the power of `rate` */
    TREND_UNKNOWN /* the inputs were too alike to tell; a larger one is taken to need more in
                     proportion */
};

struct trend {
    enum trend_kind kind;
    double rate;
    double from_bytes; /* the inputs that it was fitted to */
    double to_bytes;
};

/* Fits the runs whose inputs are nearest to `input_bytes`. There is at least one. Sorts them. */
struct trend trend_fit(struct observation *runs, size_t count, double input_bytes);

/* What the run would have needed for an input of that size. */
double trend_scale(const struct trend *trend, struct observation run, double input_bytes);

#endif
