/* Files of timemory's timem: the header and summary that they lack, and their known faults. */
#ifndef TIMEM_TIMEMORY_ORIGINAL_H
#define TIMEM_TIMEMORY_ORIGINAL_H

#include "entry_reader.h"

/* What was read of a run's history. */
struct history_read {
    const struct layout *layout;
    const struct sample *totals; /* its samples, folded */
    uint64_t samples;
    bool is_torn;
};

/* For run `part` of `part_count`. `opening` holds the file's `command_line` and `config`. */
cJSON *original_header(const cJSON *opening, size_t part, size_t part_count,
                       const struct entry *totals, const struct entry *first);

uint64_t original_period_ns(const cJSON *header);
void original_mend_sample(struct sample *sample);

cJSON *original_summary(const struct entry *stated, const struct history_read *history);

#endif
