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

/* Creates the file and checks that it can be written. Call it before the job starts, once `name` is
 * set. */
int report_file_open(struct report_file *file);

bool report_file_is(const struct report_file *file, const char *path);

/* Appends the report in one write. After a failure, no part of it is left in a file that timem
 * opened. Returns -ETIMEDOUT for a file that stalls; timem then exits within seconds, whatever else
 * happens. */
int report_file_append(struct report_file *file, const struct text *report);

void report_file_close(struct report_file *file);

#endif
