/* What a run or a job used of what it was granted. */
#ifndef TIMEM_EFFICIENCY_H
#define TIMEM_EFFICIENCY_H

#include "timem/job/needs.h"

/* Both are 0 unless both are known. */
struct use {
    double used;
    double granted;
};

struct efficiency {
    struct use cpu;       /* CPU time, against the CPUs times the wall time, in ns */
    struct use memory;    /* the peak, in bytes; for a job, on its fullest node */
    struct use time;      /* ns */
    struct use gpu;       /* the time in which GPUs worked for it, like `cpu` */
    uint64_t recorded_ns; /* the wall time in `cpu` and `gpu`; gaps between steps are left out */
    bool is_share;        /* of one rank, against an even share of its node's grant */
};

/* Of one run. Nothing is known for a window, or where the work ran out of sight. `cpu_ns` may be
 * VALUE_UNKNOWN. */
struct efficiency efficiency_of(const struct allocation *granted, const struct needs *needs,
                                uint64_t cpu_ns);

/* A fraction, or NaN. */
double use_fraction(struct use use);

/* `efficiency` for summary --json. */
cJSON *efficiency_create_json(const struct efficiency *efficiency);

#endif
