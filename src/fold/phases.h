/* What was used from each mark to the next. */
#ifndef TIMEM_FOLD_PHASES_H
#define TIMEM_FOLD_PHASES_H

#include "codec.h"

#include "timem/model/interval.h"

/* A growing array of phases, whose size depends on the layout. */
struct phase_list {
    char *bytes;
    size_t count;
    size_t capacity;
};

struct phase_mark {
    uint64_t t_ns;
    uint64_t name; /* an index in `names`, or VALUE_UNKNOWN */
};

struct phase_fold {
    const struct layout *layout;
    struct tally names;
    struct phase_list in_order;
    struct phase_list by_name; /* the first sums the names that `names` has no room for */

    struct phase_mark *waiting; /* marks whose sample has not come yet */
    size_t waiting_count;
    size_t waiting_capacity;

    struct phase_mark open; /* t_ns is that of the phase's first sample */
    bool is_marked;         /* the open phase began at a mark */
    bool is_inexact;        /* a mark had no sample of its own */
    bool failed;            /* memory ran out */
    struct interval interval;
};

/* `phases` must be zeroed. */
void phase_fold_start(struct phase_fold *phases, const struct layout *layout, uint64_t origin_ns);
void phase_fold_free(struct phase_fold *phases);

/* `last` is the latest sample, whose time is unknown before the first. */
void phase_fold_add_sample(struct phase_fold *phases, const struct sample *last);
void phase_fold_add_mark(struct phase_fold *phases, const char *text, uint64_t t_ns,
                         const struct sample *last);

void phase_fold_summarize(const struct phase_fold *phases, cJSON *summary);

/* The names go in the array `names`, or come from it. */
void phase_fold_code(struct phase_fold *phases, struct codec *codec, cJSON *names);

#endif
