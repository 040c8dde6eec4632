/* The files that are being watched, and the jobs that they make up. */
#ifndef TIMEM_WATCHLIST_H
#define TIMEM_WATCHLIST_H

#include "../grouping.h"
#include "watched_run.h"

#include "timem/analyze/commands.h"

/* Set the first two members and zero the rest. */
struct watchlist {
    const struct watch_request *request;
    double step; /* the length of a chart's slots */

    struct tally paths;
    struct watched_run **runs; /* one for each path */
    size_t count;
    size_t capacity;
    size_t named_count; /* the first ones are not from folders */
    size_t looked_count;

    struct grouping grouping;     /* of the runs that have a header */
    struct watched_run **members; /* by a member's index */
    uint64_t grouped_generations;

    size_t next_judged;
    uint64_t next_search_ns;
};

/* These log their failures. */
bool watchlist_open(struct watchlist *list);

/* Takes in what is new. Files that were never read may have to wait for a later call if they
 * would take it past `deadline_ns`; `looked_count` is then below `count`. */
bool watchlist_update(struct watchlist *list, uint64_t deadline_ns);

/* Whether there are recordings, and all have ended or cannot be read. */
bool watchlist_has_ended(const struct watchlist *list);

/* What is wrong with a file, or NULL. Other files in a folder are no one's problem. */
const char *watchlist_problem(const struct watchlist *list, size_t index);

void watchlist_free(struct watchlist *list);

#endif
