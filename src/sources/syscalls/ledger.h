/* Where finished calls go: a row each to the recording, and totals by name and file to the summary.
 */
#ifndef TIMEM_TRACE_LEDGER_H
#define TIMEM_TRACE_LEDGER_H

#include "decode.h"
#include "timem/model/channel.h"
#include "timem/tables/syscalls.h"

struct ledger {
    struct channel *channel; /* NULL without a recording */
    uint64_t start_ns;
    struct call_totals totals;
    struct file_totals files;
    int failure; /* the first errno that left a column unknown */
};

struct call_ending {
    int64_t result;
    uint64_t exit_ns;
};

/* `ending` is NULL for a call that did not return. */
void ledger_add(struct ledger *ledger, const struct call *call, const struct call_ending *ending);

/* Adds the summary's `files` and `syscalls`, and returns the latter. */
cJSON *ledger_summarize(struct ledger *ledger, cJSON *summary);
void ledger_free(struct ledger *ledger);

#endif
