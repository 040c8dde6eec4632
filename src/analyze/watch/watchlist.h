/* The files that are being watched, and the jobs that they make up. */
#ifndef TIMEM_WATCHLIST_H
#define TIMEM_WATCHLIST_H

#include "watched_run.h"

#include "timem/analyze/commands.h"
#include "timem/job/job.h"

/* Set the first two members and zero the rest. It must not move. */
struct watchlist {
    const struct watch_request *request;
    double slot_seconds; /* the time that one slot of a chart covers */

    struct tally paths;
    struct watched_run **runs; /* one for each path */
    size_t count;
    size_t capacity;
    size_t named_count; /* the first runs, which were named as files and not found in folders */
    size_t looked_count;
    uint64_t next_search_ns;
    cJSON *model_header; /* the followers borrow from it */

    /* The jobs, oldest first, are built from the followers' summaries just as `summary` builds
     * them. With many files, that is done less often than the files are read. */
    struct run_set set; /* a run's `order` is its index in `runs` */
    struct job_row *jobs;
    bool jobs_are_stale;
    uint64_t built_ns;
    uint64_t build_cost_ns;
};

/* Checks the request's paths, and searches its folders. Logs what fails. */
bool watchlist_open(struct watchlist *list);

/* Reads what is new. Files that were never read wait for a later call if they would take this one
 * past `deadline_ns`; `looked_count` is then below `count`. */
void watchlist_update(struct watchlist *list, uint64_t deadline_ns);

/* Whether there are recordings, and all have ended or cannot be read. */
bool watchlist_has_ended(const struct watchlist *list);

/* Whether all have ended, but a job lacks ranks whose files may yet appear in a folder. */
bool watchlist_awaits_ranks(const struct watchlist *list);

/* What is wrong with a file, or NULL. A folder's files that are not recordings are ignored. */
const char *watchlist_problem(const struct watchlist *list, size_t index);

void watchlist_free(struct watchlist *list);

#endif
