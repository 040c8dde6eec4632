/* The file of --report-file, to which many runs may append at once. Errors are negative errno. */
#ifndef TIMEM_RUN_REPORT_FILE_H
#define TIMEM_RUN_REPORT_FILE_H

#include "timem/base/text.h"

/* Start from {0}. */
struct report_file {
    struct text name; /* empty for none */
    bool is_open;     /* only a pipe, a device or an inherited descriptor is held */
    int fd;
    int exit_status; /* timem's wait status, for an exit that a stalled stderr would hold up */
};

/* Before the job, once `name` is set: makes sure that it can be written, and creates it. */
int report_file_open(struct report_file *file);

bool report_file_is(const struct report_file *file, const char *path);

/* In one write. After a failure, no part of the report is left in a file that timem opened.
 * Gives -ETIMEDOUT for a file that stalls, and timem then exits within seconds, whatever it does.
 */
int report_file_append(struct report_file *file, const struct text *report);

void report_file_close(struct report_file *file);

#endif
