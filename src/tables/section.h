/* One table of a report. Its figures are a part of the summary record: the recorder's where that
 * has it, and otherwise made from the run's events, or from the parts of a job's ranks.
 * To add one, define a `struct section` and list it in sections.c. */
#ifndef TIMEM_SECTION_H
#define TIMEM_SECTION_H

#include "timem/base/table.h"
#include "timem/model/amount.h"

#define SECTION_TYPES_MAX 2

/* The run, or the window of it, whose events are folded. */
struct folding {
    const cJSON *header;
    uint64_t origin_ns;
};

struct rank_part {
    const cJSON *header;
    const cJSON *summary; /* has the section's part */
    const void *folded;   /* the section's state for that rank; may be NULL */
};

/* A state starts as zeros, and is either folded or merged into. Functions that return bool give
 * false without memory. */
struct section {
    const char *key; /* in the summary */
    const char *label;
    size_t state_size;
    bool is_sparse; /* a run without the part had nothing to put in it */

    /* It is in use if the header says so, or from the first event of one of these types. */
    bool (*is_recorded)(const cJSON *header); /* may be NULL */
    const char *event_types[SECTION_TYPES_MAX];

    /* Sees every event while it is in use, and takes those that it needs. */
    bool (*fold)(void *state, const struct folding *run, const char *type, const cJSON *event);

    bool (*merge)(void *state, const struct rank_part *rank);

    /* Adds the part to a summary that has its totals; `run` is NULL after merging. Returns NULL or
     * a line about what the part lacks, or why there is none. */
    const char *(*summarize)(void *state, const struct folding *run, cJSON *summary);

    /* Frees what the state points to. May be NULL. */
    void (*release)(void *state);

    /* From a summary that has the part. */
    void (*tabulate)(struct table *table, const cJSON *summary);
};

void gpus_tabulate(struct table *table, const cJSON *summary);
void placement_tabulate(struct table *table, const cJSON *summary);
void programs_tabulate(struct table *table, const cJSON *summary);
void profile_tabulate(struct table *table, const cJSON *summary);

/* Whether the recorder, or an export to the .json layout, left events out. */
bool section_events_were_dropped(const cJSON *summary);

/* The first member of an object, or NULL for anything else. */
static inline const cJSON *first_member(const cJSON *object)
{
    return cJSON_IsObject(object) ? object->child : NULL;
}

#endif
