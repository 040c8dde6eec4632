/* BASE or NEW: one or more launches of a command, which count as repeats. */
#ifndef TIMEM_COMPARE_SIDE_H
#define TIMEM_COMPARE_SIDE_H

#include "../common/load.h"

/* One launch: a run, or the ranks that were started together. */
struct repeat {
    struct job *job;
    const char *name; /* its file, or that of its first rank to fail or to break off */
    struct ending ending;
    uint64_t missing_ranks;
};

/* Start from {0}. It must not move. */
struct side {
    const char *name;
    const char *path;
    bool is_one_of_two_files;
    struct repeat *repeats;
    size_t count;
    uint64_t ranks;  /* in each repeat; 0 if the repeats are not made of ranks */
    size_t commands; /* how many differ in their arguments or thread counts */

    /* The first repeat that is incomplete, or else the first that failed, or else the first. Only
     * its job's view has a header and a summary. */
    const struct repeat *worst;

    struct report_request request; /* with the side's inputs only */
    struct loaded loaded;
};

/* Reads `count` of the request's inputs, from `first` on, which `path` named. Logs what fails. */
bool side_read(struct side *side, const struct report_request *request, const char *path,
               size_t first, size_t count);
void side_free(struct side *side);

#endif
