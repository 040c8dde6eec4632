/* Keeps a long recording small. The sampler reads the job at every tick, and this merges the
 * readings into fewer samples as the run grows older. It reads no clock.
 *
 * A merged sample covers the time since the one before. Its counters and times are those of its
 * last reading. Its levels are the interval's peaks, but for percentages and frequencies, which are
 * the means. */
#ifndef TIMEM_RUN_SPACING_H
#define TIMEM_RUN_SPACING_H

#include "timem/base/clock.h"
#include "timem/model/sample.h"

#define SPACING_FROM_NS (600 * NS_PER_S)

struct spacing {
    const struct layout *layout;
    void (*send)(void *context, struct sample *sample);
    void *context;
    uint64_t period_ns; /* between samples; 0 passes every reading on as it is */

    uint64_t readings; /* how many `held` has merged */
    struct sample held;
    uint64_t sums[LAYOUT_MAX]; /* for the means */
    uint64_t counts[LAYOUT_MAX];

    /* Of the samples that were sent */
    uint64_t last_unix_ns;
    uint64_t last[LAYOUT_MAX];
    uint64_t highest[LAYOUT_MAX];
    uint64_t jumps_paid_until_ns;
};

/* The period for a run of this age, or 0. Each divides the next, so ranks that started at different
 * times still share the moments of the longer one. */
uint64_t spacing_period_at(uint64_t t_ns);

/* Whether a sample is due: the wall clock has passed a multiple of the period since the last
 * one. */
bool spacing_is_due(const struct spacing *spacing, uint64_t unix_ns);

/* Takes a reading. It is held back, or sent merged with those held, or sent by itself after
 * them. */
void spacing_add(struct spacing *spacing, struct sample *reading);

/* Sends the readings that are held, if any. */
void spacing_flush(struct spacing *spacing);

#endif
