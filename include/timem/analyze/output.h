/* Where a result goes. A regular file appears whole or not at all. */
#ifndef TIMEM_REPORT_OUTPUT_H
#define TIMEM_REPORT_OUTPUT_H

#include "timem/base/draft.h"
#include "timem/recording/inputs.h"

#include <stdbool.h>
#include <stdio.h>

struct report_output {
    FILE *stream; /* what the result is written to: `file`, or gzip on its way there */
    FILE *file;
    const char *name;
    char *target; /* the name with its links followed; NULL when writing directly */
    struct draft draft;
};

/* Whether writing to `path` (NULL is stdout) would destroy an input or any other recording, which
 * is logged. A result that is itself a recording may replace an earlier copy of the same run. */
bool report_output_would_destroy(const char *path, const struct inputs *inputs, bool is_recording);

/* NULL is stdout. Failures are logged. */
bool report_output_open(struct report_output *output, const char *path, bool gzips);

/* Puts the file in place if `keep` is set and all of it was written; true if so. */
bool report_output_close(struct report_output *output, bool keep);

#endif
