/* A run's place in a batch job: the header's `job`. */
#ifndef TIMEM_JOB_IDENTITY_H
#define TIMEM_JOB_IDENTITY_H

#include "timem/base/json.h"

/* The strings are borrowed, and NULL where there is none. */
struct job_identity {
    const char *id; /* differs for each task of an array */
    const char *step;
    const char *array_id;
    const char *array_task;
    const char *name;
    const char *account;
    const char *partition;
    const char *launcher;
    const char *launch; /* the launcher's own name for one start of the ranks */
    uint64_t attempt;   /* the first is 0; VALUE_UNKNOWN unless the scheduler counts them */
    uint64_t rank;      /* VALUE_UNKNOWN only in a file that does not say */
    uint64_t size;      /* VALUE_UNKNOWN if the launcher gives a rank alone */
    bool is_named;      /* by --name, so `name` is this run's and not its whole job's */
};

void job_identity_describe(const struct job_identity *job, cJSON *header);

/* Borrows the header's strings. */
struct job_identity job_identity_decode(const cJSON *header);

/* For a task of an array, appends "10_702" and returns true. The text is not made printable. */
bool job_identity_print_task(struct text *out, const struct job_identity *job);

/* Whether a launcher started it as one of several. */
bool job_identity_is_rank(const struct job_identity *job);

/* Orders jobs, and gives 0 for ranks that, as far as their headers tell, were started together. */
int job_identity_compare_launches(const struct job_identity *a, const struct job_identity *b);

#endif
