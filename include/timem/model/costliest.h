/* The single commands that used the most CPU time: the summary's `commands`. The recorder and the
 * readers both choose them with this. Start from {0}. */
#ifndef TIMEM_COSTLIEST_H
#define TIMEM_COSTLIEST_H

#include "timem/base/json.h"

#define COSTLIEST_MAX 20

struct costliest {
    struct {
        uint64_t cpu_ns;
        cJSON *row;
    } kept[COSTLIEST_MAX]; /* by falling CPU time */
    size_t count;
};

/* Whether a command that used this much would be kept. One that used nothing never is. */
bool costliest_admits(const struct costliest *costliest, uint64_t cpu_ns);

/* Owns the row, which may be NULL. */
void costliest_add(struct costliest *costliest, cJSON *row);

/* Moves the rows to the summary. */
void costliest_summarize(struct costliest *costliest, cJSON *summary);
void costliest_free(struct costliest *costliest);

#endif
