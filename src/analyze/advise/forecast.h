/* The request for the next run of one name, from all its runs. */
#ifndef TIMEM_ADVISE_FORECAST_H
#define TIMEM_ADVISE_FORECAST_H

#include "trend.h"

#include "timem/job/past_runs.h"
#include "timem/job/request.h"

enum resource {
    RESOURCE_MEMORY,
    RESOURCE_TIME,
    RESOURCE_COUNT
};

enum omission {
    OMITTED_FAILED_AT_ONCE,
    OMITTED_STALLED,
    OMITTED_UNMEASURED, /* its work was out of sight, or timem saw only a part */
    OMITTED_UNSIZED,    /* it has no input size, and others have */
    OMISSION_COUNT
};

struct forecast_question {
    uint64_t input_bytes; /* VALUE_UNKNOWN for an input like the earlier ones */
    bool is_for_engine;   /* a workflow engine's own process will share the job's memory */
};

/* A run that needed far more than the rest. */
struct outlier {
    const struct past_run *run;
    struct request request;
};

struct forecast {
    const char *name;
    size_t runs;      /* that were learnt from, outliers included; with 0 there is no request */
    size_t cut_short; /* those of them that are only lower bounds */
    bool shared_jobs; /* one of them was only a command in a larger job */
    size_t omitted[OMISSION_COUNT];

    struct needs needs; /* covers all but the outliers */
    struct request request;
    bool is_lower_bound; /* a run that was cut short needed more than any that finished */
    double risk;         /* the share of later runs that may need more; NaN if unknown */

    /* Shares of what the runs were granted, by their time; negative for more; NaN if unknown. */
    double saved_memory;
    double saved_cpus;

    struct outlier *outliers;
    size_t outlier_count;

    bool is_scaled; /* to the question's input; the rest is set only then */
    struct trend trends[RESOURCE_COUNT];
    double reach; /* that input, over the largest seen */
};

/* Beyond this reach, the risk is unknown. */
#define FORECAST_FAR_REACH 4

struct forecast forecast_create(struct namesakes runs, struct forecast_question question);
void forecast_free(struct forecast *forecast);

#endif
