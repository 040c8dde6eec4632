/* What a run needed from a scheduler, and the request that follows from it. The needs of several
 * runs can be combined before they become advice. */
#ifndef TIMEM_NEEDS_H
#define TIMEM_NEEDS_H

#include "timem/model/run_view.h"

/* Far above anything real, and low enough that sums and headroom cannot overflow. */
#define NEEDS_AMOUNT_MAX (UINT64_C(1) << 60)

/* Why the run may have needed less than a full one would, from the mildest on. */
enum cut_short {
    CUT_SHORT_NO,
    CUT_SHORT_FAILED,
    CUT_SHORT_INCOMPLETE,
    CUT_SHORT_SIGNAL,
    CUT_SHORT_OOM
};

enum memory_basis {
    BASIS_PSS,
    BASIS_RSS,
    BASIS_LARGEST_PROCESS
};

/* Amounts are 0 where nothing is known. */
struct needs {
    uint64_t memory_low_bytes;
    uint64_t memory_high_bytes;
    uint64_t exceeded_limit_bytes; /* the cgroup's, after an OOM kill */
    uint64_t tmpfs_bytes;
    uint64_t mapped_file_bytes;
    uint64_t cpus;
    uint64_t wall_ns;
    enum cut_short cut_short;
    enum memory_basis basis;
    bool cpus_from_mean;
    bool starved; /* of CPUs, by its own threads or by other jobs */
    bool few_samples;
    bool windowed;
};

struct needs needs_of_run(const struct run_view *run);

/* Raises `needs`, which starts from {0}, so that it also covers `other`. */
void needs_cover(struct needs *needs, const struct needs *other);

/* Nothing, or NULL, where nothing is known. `scope` follows the word "Request": " per node". */
void needs_print_advice(struct text *out, const struct needs *needs, const char *scope);
cJSON *needs_create_advice(const struct needs *needs);

/* The advice for one run, or one rank. */
void needs_print_run_advice(struct text *out, const struct run_view *run);

/* " --mem=480M", or nothing. */
void needs_print_memory_flag(struct text *out, const struct needs *needs);

/* A key of the summary's `cgroup` part or, in an incomplete recording, of the header's. */
const cJSON *needs_cgroup_item(const struct run_view *run, const char *key);

/* OOM kills in the cgroup while the job ran, or VALUE_UNKNOWN. */
uint64_t needs_oom_kills(const struct run_view *run);

#endif
