/* Builds the document for a job or a list of jobs. The document borrows from what it describes. */
#ifndef TIMEM_REPORT_REPORT_H
#define TIMEM_REPORT_REPORT_H

#include "timem/job/job_list.h"
#include "timem/report/document.h"

/* How much a renderer will show, so that no work is spent on the rest. */
struct report_scope {
    bool all;              /* the small figures too, and every row */
    bool with_data;        /* the blocks for JSON */
    bool with_tables;      /* also for a run with --why, whose report has a line for each */
    bool is_request_brief; /* nobody asked for it: no reasons, and none for an instant's run */
    size_t jobs;           /* rows of a list */
    bool is_for_page;      /* a list then has every job, as data for the page's script */
};

/* The job must be described (job_describe_records). */
void report_of_job(struct document *document, const struct job *job, struct report_scope scope);
void report_of_list(struct document *document, const struct job_list *list, enum job_key by,
                    struct report_scope scope);

/* Parts of a job's report, for other reports. The first says what ran, where, and how it ended. */
void report_add_heading(struct document *document, const struct job *job);

/* Appends to the last block how a job of several runs ended: "2 of 8 ranks failed". */
void report_say_outcome(struct document *document, const struct job_row *row);

/* How much of each grant was used. */
void report_add_gauges(struct document *document, const struct job *job);

/* Those, and a line for each resource. */
void report_add_usage(struct document *document, const struct job *job, bool all);
void report_add_request(struct document *document, const struct job *job);
void report_add_tables(struct document *document, const cJSON *summary);

/* What the classic totals leave unsaid: a failure, and what was missed or not measured. */
void report_add_classic_notes(struct document *document, const struct run_view *view);

/* The JSON for a row of a list, or for a step; and for a group. */
cJSON *report_create_row(const struct job_row *row);
cJSON *report_create_group(const struct job_group *group);

#endif
