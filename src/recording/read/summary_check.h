/* The summary of a run as it was read: the file's own, or one made from the samples. */
#ifndef TIMEM_READ_SUMMARY_CHECK_H
#define TIMEM_READ_SUMMARY_CHECK_H

#include "timem/model/records.h"

/* Takes out what is impossible, and notes it. `held` is the number of samples in the file. */
void summary_check(cJSON *summary, const struct layout *layout, uint64_t held);

cJSON *summary_from_samples(const struct layout *layout, const struct sample *totals,
                            const struct sample_counts *counts);

#endif
