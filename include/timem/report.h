/* timem-report's commands. Each logs its own errors and returns an exit status. */
#ifndef TIMEM_REPORT_H
#define TIMEM_REPORT_H

#include "timem/reader.h"

#include <stdio.h>

enum report_status {
    REPORT_OK,
    REPORT_GATE_FAILED,
    REPORT_TROUBLE
};

struct report_request {
    const struct input *inputs; /* at least one; folders are already expanded, in name order */
    size_t input_count;
    struct window window;

    /* stdout, or a new file that the caller renames to `output_path` if the command succeeds. */
    FILE *out;
    const char *output_path; /* NULL for stdout */

    bool json;           /* summary */
    const char *metrics; /* plot: the comma-separated list, or NULL */
    const char *records; /* export: "sample" unless given */
    bool timestamps;     /* export */
};

/* `summary` of several inputs: the ranks of one job merged, or a table of unrelated runs. */
enum report_status report_summary_many(const struct report_request *request);

enum report_status report_plot(const struct report_request *request);

enum report_status report_export_csv(const struct report_request *request);
enum report_status report_export_parquet(const struct report_request *request);
enum report_status report_export_pprof(const struct report_request *request);
enum report_status report_export_folded(const struct report_request *request);
enum report_status report_export_otlp(const struct report_request *request);

#endif
