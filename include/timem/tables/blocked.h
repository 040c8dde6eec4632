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

#endif
