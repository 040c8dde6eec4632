/* The summary's `blocked`: the waits that last, the most telling first, and then the longest. The
 * recorder and the readers both keep it with this. Start from {0}; row_write and row_free take the
 * type. */
#ifndef TIMEM_TABLES_BLOCKED_H
#define TIMEM_TABLES_BLOCKED_H

#include "timem/model/blockage.h"
#include "timem/tables/rows.h"

struct blockages {
    struct row_list waits;
};

extern const struct row_type blockages_type;

/* Sends the `blocked` event, and replaces an earlier report of the same wait. */
void blockages_report(struct blockages *blockages, const struct blockage *blockage,
                      struct channel *channel, uint64_t t_ns);

/* Appends "cat (12) for 3.0 s to read a pipe held by gzip (11)" for the summary's longest wait, if
 * that took at least `least_share` of the run. A wait for a child or for other threads does not
 * count. */
bool blockages_print_longest(struct text *out, const cJSON *summary, double least_share);

#endif
