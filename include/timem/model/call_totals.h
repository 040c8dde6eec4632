/* System calls summed by name. The tracer and the readers both count with this. Start from {0}. */
#ifndef TIMEM_CALL_TOTALS_H
#define TIMEM_CALL_TOTALS_H

#include "timem/base/json.h"
#include "timem/base/tally.h"

struct call_counts {
    uint64_t calls;
    uint64_t errors;
    uint64_t time_ns;
};

struct call_totals {
    struct call_counts all;
    struct tally by_name;
};

/* False without memory, and then the calls are in `all` alone. */
bool call_totals_add(struct call_totals *totals, const char *name, const char *family,
                     struct call_counts more);

/* Adds the summary's `syscalls`, and returns it. */
cJSON *call_totals_summarize(struct call_totals *totals, cJSON *summary);
void call_totals_free(struct call_totals *totals);

/* Reads `syscalls`, or one of its `by_name`. */
struct call_counts call_counts_decode(const cJSON *object);
void call_counts_add(struct call_counts *sum, struct call_counts more);

#endif
