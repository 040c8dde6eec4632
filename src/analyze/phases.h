/* What was used from each mark to the next. */
#ifndef TIMEM_ANALYZE_PHASES_H
#define TIMEM_ANALYZE_PHASES_H

#include "timem/base/tally.h"
#include "timem/model/interval.h"
#include "timem/model/run_view.h"
#include "timem/recording/reader.h"

/* Later phases are summed into one more. */
#define PHASES_LISTED_MAX 2000

/* One phase, or the sum of several. */
struct phase {
    const char *name; /* NULL before the first mark, and for a sum of different names */
    uint64_t marks;
    uint64_t from_ns;
    uint64_t to_ns;
    struct sample totals;
};

struct phases {
    const struct layout *layout;
    struct phase *list;
    size_t count;
    size_t capacity;
    struct tally by_name;  /* each entry's data is the sum of its phases */
    struct phase unlisted; /* of the names that by_name has no room for */

    struct pending_mark {
        uint64_t t_ns;
        const char *name;
    } * pending; /* marks whose sample has not come yet */
    size_t pending_count;
    size_t pending_done;
    size_t pending_capacity;
    bool is_inexact; /* a mark had no sample of its own */

    struct phase open;
    struct interval interval;
    struct sample last;
};

void phases_init(struct phases *phases, const struct layout *layout, uint64_t origin_ns);
void phases_free(struct phases *phases);

/* These are false without memory. A run without marks has no phases. */
bool phases_add(struct phases *phases, const struct record *record);
bool phases_finish(struct phases *phases);

/* phases_show.c */
cJSON *phases_create(const struct phases *phases, const struct run_view *view);
void phases_print(struct text *out, const struct phases *phases, const struct run_view *view,
                  bool all);

#endif
