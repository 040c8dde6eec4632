/* The formats of --report-format: GNU time's language, and %{NAME} for timem's totals. */
#ifndef TIMEM_REPORT_FORMAT_H
#define TIMEM_REPORT_FORMAT_H

#include "timem/model/run_view.h"

#include <sys/resource.h>

/* The lines of `time -v`. */
extern const char report_format_verbose[];

/* False if the format is malformed; `fault` then gets the first cause. */
bool report_format_check(const char *format, struct text *fault);

/* Lists the names in the format that the layout lacks, separated by commas. */
void report_format_list_absent(struct text *names, const char *format, const struct layout *layout);

struct format_input {
    const struct run_view *view;
    char *const *command;
    const struct rusage *usage; /* for GNU time's letters; NULL to give them the job's totals */
    bool tells_failure;         /* in a line of its own, as GNU time does without -q */
    bool for_terminal;          /* otherwise the command's bytes go out as they are */
};

/* Appends the report and a newline. What is malformed comes out as it does from GNU time. `doubts`
 * gets a line for each reason why figures that were printed are not exact. */
void report_format_print(struct text *out, struct text *doubts, const char *format,
                         const struct format_input *input);

#endif
