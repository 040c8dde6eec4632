/* One table of a summary. To add one, define a `struct table_type` in a file of its own, and name
 * it in tables.c. files.c is a short example. */
#ifndef TIMEM_TABLE_TYPE_H
#define TIMEM_TABLE_TYPE_H

#include "row_view.h"
#include "timem/model/amount.h"

#define TABLE_EVENTS_MAX 2

/* The run, or the window of it, whose events are folded. */
struct folding {
    const cJSON *header;
    uint64_t origin_ns;
};

/* Functions that return bool give false without memory. All but `tabulate` may be NULL. */
struct table_type {
    const char *key; /* in the summary */
    const char *label;

    /* The table's state is one row, whose keys lead from the top of the summary. */
    const struct row_type *state;
    bool is_sparse; /* a run without the table had nothing to put in it */

    /* It is in use if the header's `config` has this set, if `is_recorded` says so, or from the
     * first event of one of these types. */
    const char *option;
    bool (*is_recorded)(const cJSON *header);
    const char *events[TABLE_EVENTS_MAX];

    /* Takes the events of those types, and those of the type that it `also_reads` once in use. */
    const char *also_reads;
    bool (*fold)(void *state, const struct folding *run, const char *type, const cJSON *event);

    /* The fields were read from a stored summary, and later events follow. False if that summary
     * holds too little for them. */
    bool (*resume)(void *state, const cJSON *summary);

    /* What the fields' rules cannot say. They have just merged the summary. */
    bool (*merge)(void *state, const cJSON *header, const cJSON *summary, enum merge_order order);

    /* In place of row_write. The summary has its totals, and `run` is NULL after merging. More may
     * be folded afterwards. Returns NULL or a line about what the table lacks. */
    const char *(*summarize)(void *state, const struct folding *run, cJSON *summary);

    /* Frees what the state holds outside its fields. */
    void (*release)(void *state);

    /* The state's fields were read from the summary. */
    void (*tabulate)(struct table *table, void *state, const cJSON *summary);
};

/* Tables with much to say are laid out in a second file. */
void gpus_tabulate(struct table *table, void *state, const cJSON *summary);
void placement_tabulate(struct table *table, void *state, const cJSON *summary);
void profile_add_notes(struct table *table, const cJSON *summary, bool has_losses);

static inline bool cannot_resume(void *state, const cJSON *summary)
{
    (void)state, (void)summary;
    return false;
}

/* Whether the recorder, or an export to the .json layout, left events out. */
static inline bool events_were_dropped(const cJSON *summary)
{
    return amount_get(json_get(summary, "quality"), "dropped_events") > 0;
}

#endif
