/* What was used between one sample and a later one: a window, or a phase. */
#ifndef TIMEM_STRETCH_H
#define TIMEM_STRETCH_H

#include "timem/model/sample.h"

struct stretch {
    struct sample base;
    struct sample highest; /* the samples added, folded */
    bool awaits_peaks;
};

/* From the instant at which a recording's counters are zero, or from a sample. */
void stretch_begin_run(struct stretch *stretch, uint64_t origin_ns);
void stretch_begin(struct stretch *stretch, const struct sample *base);

void stretch_add(struct stretch *stretch, const struct sample *sample, const struct layout *layout);

/* Makes the counters of a sample, but for t_ns, count from the stretch's start. */
void stretch_rebase(const struct stretch *stretch, struct sample *sample,
                    const struct layout *layout);

/* t_ns is the stretch's length. A high-water mark that did not rise says nothing of the stretch,
 * and is unknown. */
void stretch_totals(const struct stretch *stretch, const struct layout *layout,
                    struct sample *totals);

#endif
