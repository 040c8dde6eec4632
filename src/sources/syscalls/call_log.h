/* Where finished calls go: a row each to the recording, and totals by name and file to the summary.
 */
#ifndef TIMEM_TRACE_CALL_LOG_H
#define TIMEM_TRACE_CALL_LOG_H

#include "decode.h"
#include "timem/model/channel.h"
#include "timem/tables/syscalls.h"

struct call_log {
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

/* Logs one call. `ending` is NULL for a call that did not return. */
void call_log_add(struct call_log *log, const struct call *call, const struct call_ending *ending);

/* Adds the summary's `files` and `syscalls`, and returns the latter. */
cJSON *call_log_summarize(struct call_log *log, cJSON *summary);
void call_log_free(struct call_log *log);

#endif
