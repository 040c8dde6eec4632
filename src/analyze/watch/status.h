/* How one job stands at this moment. */
#ifndef TIMEM_WATCH_STATUS_H
#define TIMEM_WATCH_STATUS_H

#include "watchlist.h"

enum rank_state {
    RANK_RUNNING,
    RANK_SILENT, /* its file has stopped growing without an end */
    RANK_ENDED,
    RANK_STATE_COUNT
};

struct rank_status {
    const struct member *member;
    struct watched_run *run;
    enum rank_state state;
};

struct usage {
    double used;    /* NaN if it is not known */
    double granted; /* 0 likewise */
    bool is_whole_device;
};

/* It borrows from the watchlist, until the next update. */
struct job_status {
    struct rank_status *ranks; /* by rising rank */
    size_t count;
    size_t counts[RANK_STATE_COUNT];
    uint64_t missing;
    size_t node_count;
    bool is_of_ranks;
    bool was_seen_growing;

    /* The first state that any rank is in. The figures are of the ranks in that state: for
     * RANK_ENDED, the mean CPUs and the sum of the peaks of memory. */
    enum rank_state state;
    uint64_t t_ns;
    uint64_t silence_ns; /* the shortest */
    struct usage usage[RESOURCE_COUNT];
    const char *fullest_host; /* by the share of its memory; NULL unless there are several */
    struct usage fullest;

    const struct watched_run *phase_of; /* has the phase that most ranks are in; or NULL */
    size_t phase_count;
    size_t marking_count; /* often only rank 0 sets marks */
    struct findings findings;
};

/* False without memory. Free it in any case. */
bool job_status_find(struct job_status *job, const struct watchlist *list,
                     const struct group *group);
void job_status_free(struct job_status *job);

/* What the rank adds to `usage`. */
double rank_status_figure(const struct rank_status *rank, enum resource resource);

/* The job's figure in each of the last RECENT_SHOWN slots, or NaN. Gives how many of them lie
 * inside the run. */
size_t job_status_chart(const struct job_status *job, enum resource resource, double *values);

/* status_words.c: "4711.0 (melt)" or else a file's name; "running for 12 s of 1h 00m";
 * "1.98 of 4 CPUs"; and the sentences on files that are silent or missing. */
void job_status_print_name(struct text *out, const struct job_status *job);
void job_status_print_state(struct text *out, const struct job_status *job);
void job_status_print_phase(struct text *out, const struct job_status *job);
void job_status_print_gaps(struct text *out, const struct job_status *job);
void rank_status_print_name(struct text *out, const struct rank_status *rank);
struct human resource_human(enum resource resource, double value);
void usage_print(struct text *out, enum resource resource, struct usage usage);
const char *resource_label(enum resource resource);

#endif
