/* Which recordings are one job: the ranks of one launch, or a run on its own. Every command that
 * needs to know asks here. */
#ifndef TIMEM_ANALYZE_GROUPING_H
#define TIMEM_ANALYZE_GROUPING_H

#include "timem/base/array.h"
#include "timem/base/tally.h"
#include "timem/model/job.h"
#include "timem/recording/reader.h"

enum standing {
    STANDING_KEPT,
    STANDING_COPY, /* of another member's recording */
    STANDING_CLASH /* another member had its rank at the same time */
};

struct member {
    const struct input *input;
    size_t index; /* in the order of grouping_add */
    enum standing standing;

    /* The strings are the grouping's, so equal strings are equal pointers. */
    struct job job;
    const char *host; /* NULL if unknown */
    const char *stem; /* what the names of one launch's files have in common */
    uint64_t pid;
    uint64_t started_unix_ns; /* 0 if unknown */

    /* Read only where a rank occurs twice. */
    uint64_t ended_unix_ns;
    bool is_complete;
};

struct group {
    /* Those that are kept, by rank; `duplicate_count` others follow them. */
    struct member **members;
    size_t count;
    size_t duplicate_count;
};

/* Start from {0}. */
struct grouping {
    struct member *members;
    size_t member_count;
    struct group *groups; /* after grouping_finish */
    size_t group_count;

    size_t capacity;
    struct member **sorted;
    struct tally strings;
};

/* Returns the new member, which moves at the next call; NULL without memory. Borrows `input`. */
const struct member *grouping_add(struct grouping *grouping, const struct input *input,
                                  const cJSON *header);

/* Sorts the members into groups. False without memory. */
bool grouping_finish(struct grouping *grouping);
void grouping_free(struct grouping *grouping);

/* Whether both record one process. Only among ranks does the grouping look for that itself. */
bool member_is_copy(const struct member *a, const struct member *b);

/* For a command that leaves out a member that is not kept, and has no place to list it. */
void grouping_warn_of_duplicate(const struct member *member);

#endif
