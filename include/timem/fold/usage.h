/* The part of the fold that findings and the request rest on. timem also runs it alone on its
 * sampling thread, so that a run without a recording gets the same advice.
 *
 * It gives a summary `activity`, and in `usage`: busy_cpus, wanted_cpus, rss_high_bytes, memory. */
#ifndef TIMEM_FOLD_USAGE_H
#define TIMEM_FOLD_USAGE_H

#include "timem/model/records.h"

struct usage_fold;

/* Borrows the layout. The header may be NULL. NULL without memory; the others accept that. */
struct usage_fold *usage_fold_create(const cJSON *header, const struct layout *layout);
void usage_fold_destroy(struct usage_fold *usage);

/* Allocates only when more CPUs are busy than ever before. */
void usage_fold_add(struct usage_fold *usage, const struct sample *sample);

/* Adds the parts that the summary lacks. It must have its totals and the sources' parts. */
void usage_fold_summarize(const struct usage_fold *usage, cJSON *summary);

/* The fewest CPUs for the work so far, and for all the threads that wanted to run; 0 if unknown. */
uint64_t usage_fold_busy_cpus(const struct usage_fold *usage);
uint64_t usage_fold_wanted_cpus(const struct usage_fold *usage);

#endif
