/* What a run, or a job of several ranks, did with its GPUs. */
#ifndef TIMEM_GPU_FACTS_H
#define TIMEM_GPU_FACTS_H

#include "timem/model/devices.h"
#include "timem/model/run_view.h"

/* One device. Every rank keeps these, so they are small. NaN where not known in full. */
struct gpu_use {
    uint64_t id; /* the same in every rank that sees the device */
    float memory_bytes, job_ns, busy_ns, sm_ns, device_memory_bytes, throttled_ns, capped_ns;
    uint16_t users; /* ranks that hold memory on it */
    bool is_rough;  /* `job_ns` is too uncertain to blame the job for */
};

struct gpu_facts {
    const struct gpu_use *own; /* of a run */
    size_t own_count;

    uint64_t seen;
    uint64_t granted; /* on all nodes; 0 if unknown */
    uint64_t working; /* the job gave them work */
    uint64_t unknown; /* it may have */
    uint64_t most_on_a_node;
    uint64_t most_memory_bytes; /* of the job, on one GPU */
    double job_ns;              /* summed; NaN unless all are known */
    double work_ns;             /* the same, with anyone's work where the job's is unknown */

    /* Of those that worked or may have, as shares of the wall time. */
    uint64_t slack;       /* how many were mostly idle */
    double busiest_slack; /* the highest of those */
    uint64_t hollow;      /* how many were busy with hardly any of their SMs */
    double hollow_busy, hollow_sm;
    double slowed, capped; /* the highest, by heat or hardware and by the power limit */

    /* The most ranks on one GPU of a node that had another to spare. */
    uint64_t crowd;
    uint64_t spare;
    const char *crowded_host; /* borrowed; may be NULL */
};

struct facts;
struct needs;

/* `store` keeps the devices. */
void gpu_facts_of_run(struct gpu_facts *gpus, const struct run_view *run, struct tally *store);

/* For a job whose `ranks` and `needs` are set. Ranks that share a device count it once. */
void gpu_facts_of_job(struct facts *job);

/* Leaves the needs alone if no GPU was seen. */
void gpu_facts_set_needs(const struct gpu_facts *gpus, struct needs *needs);

/* A figure of a run or a phase over all its GPUs: the sum, or for memory the highest. `quality` may
 * be NULL. VALUE_UNKNOWN unless every GPU has it. */
uint64_t gpu_figure_total(const struct run_view *run, const struct sample *totals,
                          enum gpu_figure figure, struct quality *quality);

#endif
