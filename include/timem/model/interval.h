/* What was used between one sample and a later one: a window, or a phase. */
#ifndef TIMEM_INTERVAL_H
#define TIMEM_INTERVAL_H

#include "timem/model/sample.h"

struct interval {
    struct sample base;
    struct sample highest; /* the samples added, folded */
    bool awaits_peaks;
};

/* From the instant at which a recording's counters are zero, or from a sample. */
void interval_begin_run(struct interval *interval, uint64_t origin_ns);
void interval_begin(struct interval *interval, const struct sample *base);

void interval_add(struct interval *interval, const struct sample *sample,
                  const struct layout *layout);

/* Makes the counters of a sample, but for t_ns, count from the interval's start. */
void interval_rebase(const struct interval *interval, struct sample *sample,
                     const struct layout *layout);

/* t_ns is the interval's length. A high-water mark that did not rise says nothing of the interval,
 * and is unknown. */
void interval_totals(const struct interval *interval, const struct layout *layout,
                     struct sample *totals);

#endif
