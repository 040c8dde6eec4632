/* How far a total can be trusted. */
#ifndef TIMEM_QUALITY_H
#define TIMEM_QUALITY_H

#include "timem/base/json.h"

/* Why perf events miss some of a job's CPU time. */
#define PERF_STOPPED_CAUSE "Linux ends perf events at a set-user-ID or unreadable program"

/* From best to worst: a figure that is made from several totals has the worst of theirs. */
enum certainty {
    CERTAINTY_EXACT,
    CERTAINTY_LOWER_BOUND,
    CERTAINTY_ESTIMATE,
    CERTAINTY_UNKNOWN
};

/* The reasons are borrowed from the summary. They are users' text, and only for showing. */
struct quality {
    enum certainty certainty;
    const char *reason; /* NULL only if it is exact */
    const char *gaps;   /* why the total or some samples are null, or NULL */
};

/* The quality of the total of that name, which may be a column's or a table's. */
struct quality quality_decode(const cJSON *summary, const char *name, bool is_known);

struct quality quality_worse(struct quality a, struct quality b);

/* What stands before the value: ">=" for a lower bound, "~" for an estimate, otherwise "". */
const char *quality_sign(struct quality quality);

/* An object with `certainty` and `reason`. */
cJSON *quality_create(struct quality quality);

/* "exact", "lower bound", "estimate" or "unknown". */
const char *certainty_name(enum certainty certainty);

#endif
