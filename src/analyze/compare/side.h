/* BASE or NEW: one recording, the ranks of a job, or repeats of either. */
#ifndef TIMEM_COMPARE_SIDE_H
#define TIMEM_COMPARE_SIDE_H

#include "../jobs/merge.h"

/* One run of the command. */
struct trial {
    const char *name;           /* its file, or that of the rank that is most amiss */
    const struct job_runs *job; /* NULL for a side that is one recording */
    struct ending ending;
    uint64_t missing_ranks;
    uint64_t gpu_memory_bytes; /* of merged ranks: the most on one GPU */
    cJSON *summary;            /* with `job`: how it ended, and the quality of its totals */
};

/* Start from {0}. */
struct side {
    const char *name;
    const char *path;
    struct reader *reader; /* of the recording, or at the header of the first */
    struct trial *trials;
    size_t count;
    uint64_t ranks;  /* of each trial; 0 unless they are merged */
    size_t commands; /* different ones */

    struct runs runs;
    struct jobs jobs;
};

/* The request's inputs are the side's. These log their failures. */
bool side_read_recording(struct side *side, const struct report_request *request);
bool side_read_folder(struct side *side, const struct report_request *request, const char *path);

/* The totals of a trial; call it once for each. The view borrows from the side, and has no header
 * unless the side is one recording. False without memory. */
bool side_view_trial(struct side *side, size_t index, struct run_view *view);

/* The first that is incomplete, or else the first that failed, or else the first. */
const struct trial *side_worst_trial(const struct side *side);

void side_free(struct side *side);

#endif
