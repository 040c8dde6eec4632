#ifndef TIMEM_SUMMARY_LIST_CSV_H
#define TIMEM_SUMMARY_LIST_CSV_H

#include "timem/analyze/commands.h"
#include "timem/job/job_list.h"

/* Writes the jobs or their groups to the request's stream, row by row. Failures are logged. */
bool list_write_csv(const struct job_list *list, const struct report_request *request);

#endif
