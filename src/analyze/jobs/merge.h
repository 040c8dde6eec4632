/* The figures of one job, from those of its ranks. */
#ifndef TIMEM_MERGE_H
#define TIMEM_MERGE_H

#include "shares.h"

/* Over the ranks that have the value. Of equal ranks, the lowest is named. */
struct spread {
    size_t count;
    const struct loaded_run *min;
    const struct loaded_run *max;
    double median;
    double mean;
    double imbalance;       /* max / mean; NaN if all are 0 */
    uint64_t sum;           /* VALUE_UNKNOWN on overflow */
    struct quality quality; /* the worst of theirs */

    /* The job's: the highest of a time or a high-water mark, otherwise the sum, in which each node,
     * cgroup and device counts once. */
    uint64_t total;
    size_t share_count;
    const char *shortfall; /* why merging makes the total a lower bound, or NULL */
};

struct node {
    const char *host;
    size_t rank_count;
    struct timeline_point peak; /* of the ranks' summed RSS */
    bool exact;                 /* false: the peak is an upper bound */
    bool simultaneous;          /* false: it adds up samples from different moments */
};

struct merge {
    const struct job_runs *job;
    const struct layout *layout;
    uint64_t size; /* as the launcher gave it, or else as far as the highest rank shows */
    uint64_t missing;
    size_t failed;
    size_t incomplete;
    const struct loaded_run *first_to_fail; /* or NULL */
    struct spread spreads[LAYOUT_MAX];
    struct tally shares;
    struct node *nodes; /* by falling peak; ranks without a host are in none */
    size_t node_count;
    struct findings findings;
    struct needs needs; /* memory for a node, CPUs for a rank */
    struct facts facts;
    const struct facts **rank_facts;
};

/* False without memory. */
bool merge_job(struct merge *merge, const struct job_runs *job);
void merge_free(struct merge *merge);

uint64_t merge_total(const struct merge *merge, size_t column);
struct quality merge_total_quality(const struct merge *merge, size_t column);

/* Finds the next stretch of missing ranks; start `*cursor` at 0. */
bool merge_next_missing(const struct merge *merge, size_t *cursor, uint64_t *first, uint64_t *last);

cJSON *merge_create_summary(const struct runs *runs, const struct merge *merge);

#endif
