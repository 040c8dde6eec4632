/* The tables and quality of a job, summed over its ranks. Which files are one job is known only
 * once all are read, so ranks are summed as they are read, and read again only if that proves
 * wrong. */
#ifndef TIMEM_JOB_TABLES_H
#define TIMEM_JOB_TABLES_H

#include "timem/analyze/commands.h"
#include "timem/report/sections.h"

struct job_runs;

/* Start from {0}. */
struct job_tables {
    struct sections *sum;
    cJSON *quality; /* the ranks' counts summed, and their reasons */
    size_t rank_count;
};

/* Adds a rank whose summary `own` has completed. False without memory. */
bool job_tables_add(struct job_tables *tables, const cJSON *summary, const struct sections *own);

/* Once the job is known: makes the sums those of its ranks. False without memory. */
bool job_tables_settle(struct job_tables *tables, const struct job_runs *job,
                       const struct report_request *request);

/* Adds the tables' parts to the job's summary. False without memory. */
bool job_tables_summarize(struct job_tables *tables, cJSON *summary);
void job_tables_free(struct job_tables *tables);

#endif
