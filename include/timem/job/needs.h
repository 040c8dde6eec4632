/* What a run needed from a scheduler, and the request that follows from it. The needs of several
 * runs can be combined before they become advice. */
#ifndef TIMEM_NEEDS_H
#define TIMEM_NEEDS_H

#include "timem/job/shape.h"
#include "timem/model/heap_rules.h"
#include "timem/model/launchers.h"
#include "timem/model/run_view.h"

/* Far above anything real, and low enough that sums and headroom cannot overflow. */
#define NEEDS_AMOUNT_MAX (UINT64_C(1) << 60)

/* A request is the need plus headroom, with memory rounded up to a whole step. */
#define NEEDS_MEMORY_STEP (UINT64_C(32) << 20)
#define NEEDS_MEMORY_HEADROOM_PERCENT 20
#define NEEDS_TIME_HEADROOM_PERCENT 25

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
    BASIS_LARGEST_PROCESS,
    BASIS_CGROUP
};

/* Whether `memory_high_bytes` has `tmpfs_bytes` in it. */
enum tmpfs_use {
    TMPFS_COUNTED,
    TMPFS_LEFT_OUT,      /* it may be another job's */
    TMPFS_MAY_BE_COUNTED /* as far as processes mapped it */
};

/* Why the job needs a larger grant than it used. */
enum floor_reason {
    FLOOR_HEAP,      /* its runtime's heap gets only a share of the grant */
    FLOOR_FULL_HEAP, /* that heap was too small */
    FLOOR_COLLECTOR, /* in a smaller grant, the runtime picks a slower collector */
    FLOOR_THRASHING,
    FLOOR_ULIMIT /* a limit on its memory ended it, so its use says nothing of the grant */
};

/* The heap of the run's runtime; of several, the one that needs the largest grant. */
struct heap {
    const struct heap_rule *runtime; /* NULL for none */
    uint64_t percent;                /* of the grant; 0 if its size is fixed */
    uint64_t max_bytes;
    uint64_t used_bytes;   /* at most; for a runtime without counters, all its private memory */
    uint64_t wanted_bytes; /* the size to give it next time */
    uint64_t fixed_grant_bytes; /* the grant to go with it, if that size is fixed */
    bool is_full;
    bool has_garbage;          /* so much that it decided the job's memory */
    bool needs_fast_collector; /* which the runtime gave it for the size of its grant */
};

/* The cgroup, which may hold other ranks and other jobs. */
struct cgroup_use {
    uint64_t id; /* the same for the runs of one node that are in the same cgroup */
    uint64_t peak_bytes;
    uint64_t held_bytes;    /* the most in a reading, without page cache */
    uint64_t working_bytes; /* the same, with the page cache that is mapped or was used again */
    uint64_t active_bytes;  /* how much cache the kernel saw read a second time, by anyone */

    /* Of this run alone. */
    uint64_t read_bytes;      /* by calls */
    uint64_t unsampled_bytes; /* what it may have added between two readings */
    uint64_t outside_bytes;   /* what `held_bytes` leaves out, such as page tables and swap */
    uint64_t mapped_bytes;    /* files, whose pages another cgroup may have paid for */
};

struct memory_demand {
    uint64_t cache_bytes; /* the part of `memory_high_bytes` that is page cache used again */
    uint64_t limit_bytes; /* the cgroup's */
    uint64_t floor_bytes; /* the least to request, headroom included */
    enum floor_reason floor_reason;
    uint64_t reread_bytes; /* evicted and then read again, if the job thrashed */
    struct heap heap;
    struct cgroup_use cgroup;
};

void memory_demand_cover(struct memory_demand *demand, const struct memory_demand *other);

/* The setting that gives a heap its wanted size: "-Xmx480m". */
void heap_print_option(struct text *out, const struct heap *heap);

/* Amounts are 0 where nothing is known. */
struct needs {
    uint64_t memory_low_bytes;
    uint64_t memory_high_bytes;
    uint64_t memory_possible_bytes; /* going by page faults between samples */
    uint64_t unseen_bytes;          /* what processes that no sample saw may add to the high */
    uint64_t exceeded_limit_bytes;  /* the cgroup's, if it killed the job or held it back */
    uint64_t hugetlb_bytes;
    uint64_t page_table_bytes;
    uint64_t shmem_bytes; /* mapped */
    uint64_t tmpfs_bytes; /* not mapped */
    uint64_t mapped_file_bytes;
    uint64_t lazy_bytes;
    struct memory_demand memory;
    struct shape shape;        /* from shape_of_run, once the facts are known */
    uint64_t cpus;             /* for each task */
    uint64_t too_few_cpus;     /* the machine's, if a task wants more */
    uint64_t tasks;            /* ranks; 0 for a job without any */
    uint64_t local_tasks;      /* those of them that ran under this timem's mpirun */
    uint64_t gpus;             /* for each node */
    uint64_t gpu_memory_bytes; /* on the fullest */
    uint64_t wall_ns;
    const struct launcher_program *launcher; /* that started work out of sight, or NULL */
    uint64_t launcher_ns;
    enum cut_short cut_short;
    enum memory_basis basis;
    enum tmpfs_use tmpfs_use;
    bool is_launcher_only; /* so much was out of sight that there can be no request */
    bool knows_gpus;       /* even if it needs none */
    bool overlooks_gpus;   /* it was granted some, and ran without --gpu */
    bool cpus_from_mean;
    bool may_have_bursts; /* its threads ran together, but strangers may have made them */
    bool starved;         /* more threads wanted to run than did */
    bool few_samples;
    bool windowed;
    bool is_attached; /* timem saw only a part of the run, so there can be no request */
};

/* All but the GPUs, which gpu_facts_set_needs adds. */
struct needs needs_of_run(const struct run_view *run);

/* Raises `needs`, which starts from {0}, so that it also covers `other`. */
void needs_cover(struct needs *needs, const struct needs *other);

/* Whether enough was seen to base a request on. */
bool needs_allow_request(const struct needs *needs);
uint64_t needs_memory_request(const struct needs *needs);

/* Of a run: the memory.high that held it back, or 0; and whether it may have been killed for memory
 * though no kill was counted. */
uint64_t needs_throttling_limit(const struct needs *needs, const struct run_view *run);
bool needs_suggest_uncounted_oom(const struct needs *needs, const struct run_view *run);

/* `advice` for summary --json; NULL where there can be no request. */
cJSON *needs_create_advice(const struct needs *needs);

/* A key of the summary's `cgroup` part or, in an incomplete recording, of the header's. */
const cJSON *needs_cgroup_item(const struct run_view *run, const char *key);

/* OOM kills in the cgroup while the job ran, or VALUE_UNKNOWN. */
uint64_t needs_oom_kills(const struct run_view *run);

#endif
