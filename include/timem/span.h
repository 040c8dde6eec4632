/* What was used between one sample and a later one: a window, or a phase. */
#ifndef TIMEM_SPAN_H
#define TIMEM_SPAN_H

#include "timem/sample.h"

struct span {
    struct sample base;
    struct sample highest; /* the samples added, folded */
    bool awaits_peaks;
};

/* From the instant at which a recording's counters are zero, or from a sample. */
void span_begin_run(struct span *span, uint64_t origin_ns);
void span_begin(struct span *span, const struct sample *base);

void span_add(struct span *span, const struct sample *sample, const struct layout *layout);

/* Makes the counters of a sample, but for t_ns, count from the span's start. */
void span_rebase(const struct span *span, struct sample *sample, const struct layout *layout);

/* t_ns is the span's length. A high-water mark that did not rise says nothing of the span, and is
 * unknown. */
void span_totals(const struct span *span, const struct layout *layout, struct sample *totals);

#endif
