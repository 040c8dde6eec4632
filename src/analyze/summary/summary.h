/* The report on a command's inputs: of one job if they hold one, otherwise of a list of jobs. */
#ifndef TIMEM_SUMMARY_SUMMARY_H
#define TIMEM_SUMMARY_SUMMARY_H

#include "../common/load.h"
#include "timem/report/report.h"

/* Start from {0}. It must not move. */
struct summary {
    struct document document;

    /* What the document borrows from. */
    struct loaded loaded;
    struct job *job;
    struct job_list list;
};

/* Reads the inputs, unless the caller has filled `loaded`. False if none could be read, which is
 * logged. Free the summary either way. */
bool summary_read(struct summary *summary, const struct report_request *request,
                  struct report_scope scope);
void summary_free(struct summary *summary);

#endif
