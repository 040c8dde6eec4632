/* The figures of one job, from those of its ranks. */
#ifndef TIMEM_MERGE_H
#define TIMEM_MERGE_H

#include "jobs.h"

/* Over the ranks that have the value. Of equal ranks, the lowest is named. */
struct spread {
    size_t count;
    const struct run *min;
    const struct run *max;
    double median;
    double mean;
    double imbalance; /* max / mean; NaN if all are 0 */
    uint64_t sum;     /* VALUE_UNKNOWN on overflow */
};

struct node {
    const char *host;
    size_t rank_count;
    struct timeline_point peak; /* of the ranks' summed RSS */
    bool exact;                 /* false: the peak is an upper bound */
};

struct merge {
    const struct job_runs *job;
    const struct layout *layout;
    uint64_t size; /* as the launcher gave it, or else as far as the highest rank shows */
    uint64_t missing;
    size_t failed;
    size_t incomplete;
    const struct run *first_to_fail; /* or NULL */
    struct spread spreads[LAYOUT_MAX];
    struct node *nodes; /* by falling peak; ranks without a host are in none */
    size_t node_count;
    struct findings findings;
    struct needs needs; /* memory for a node, CPUs for a rank */
};

/* False without memory. */
bool merge_job(struct merge *merge, const struct job_runs *job);
void merge_free(struct merge *merge);

/* The job's total: the highest for times, marks and shared figures, otherwise the sum. */
uint64_t merge_total(const struct merge *merge, size_t column);

/* Finds the next stretch of missing ranks; start `*cursor` at 0. */
bool merge_next_missing(const struct merge *merge, size_t *cursor, uint64_t *first, uint64_t *last);

void merge_print(struct text *out, const struct runs *runs, const struct merge *merge);
cJSON *merge_create_json(const struct runs *runs, const struct merge *merge);

/* The exit of the first rank to fail; nulls if none did but some are not known to have ended. */
cJSON *merge_create_exit(const struct merge *merge);

#endif
