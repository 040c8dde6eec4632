/* timem-report's commands. Each logs its own errors and returns an exit status. */
#ifndef TIMEM_REPORT_H
#define TIMEM_REPORT_H

#include "timem/job/list_options.h"
#include "timem/recording/reader.h"

#include <stdio.h>

enum report_status {
    REPORT_OK,
    REPORT_GATE_FAILED,
    REPORT_TROUBLE,
    REPORT_PARTIAL /* exits as REPORT_TROUBLE, but the output is kept */
};

/* In nanoseconds since 1970. */
struct period {
    bool is_given;
    uint64_t from_ns;
    uint64_t to_ns; /* not included */
};

enum workflow_engine {
    ENGINE_NONE,
    ENGINE_NEXTFLOW,
    ENGINE_SNAKEMAKE
};

struct report_request {
    const struct input *inputs; /* at least one; folders are already expanded, in name order */
    size_t input_count;
    bool had_several; /* export: even if only one input is left, which could be read */
    struct window window;
    struct period period; /* `inputs` are already those of the jobs that started in it */

    /* stdout, or a new file that the caller renames to `output_path` if the command succeeds. */
    FILE *out;
    const char *output_path; /* NULL for stdout */

    bool json; /* summary */
    bool all;  /* summary and compare: the minor figures too */
    bool csv;  /* summary; like `by` and `order`, it asks for a list of jobs */
    enum job_key by;
    enum job_order order;
    const char *metrics; /* plot: the comma-separated list, or NULL */
    const char *records; /* export: "sample" unless given */
    bool timestamps;     /* export */
    bool verbatim;       /* CSV: leave text as it is, even if a spreadsheet would run it */

    enum workflow_engine engine; /* advise */
    uint64_t input_bytes;        /* advise: VALUE_UNKNOWN unless given */

    char *const *paths;       /* as typed, then NULL; for compare, BASE and NEW */
    size_t base_count;        /* compare: how many of the inputs are BASE's */
    const char *const *gates; /* compare: each METRIC=LIMIT */
    size_t gate_count;
};

/* Whether the options ask for a list of jobs, even of one. */
static inline bool request_wants_list(const struct report_request *request)
{
    return request->csv || request->by != JOB_KEY_NONE || request->order != JOB_ORDER_DEFAULT;
}

/* Writes the text to `out` and empties it. False after a write error, which the caller of the
 * command reports. */
bool report_write(const struct report_request *request, struct text *text);

/* The status of a command that went on without `unreadable` of its inputs. Warns of those. */
enum report_status report_conclude(const struct report_request *request, enum report_status status,
                                   size_t unreadable);

enum report_status report_summary(const struct report_request *request);
enum report_status report_advise(const struct report_request *request);
enum report_status report_compare(const struct report_request *request);

/* Without `output_path`, replaces the input. */
enum report_status report_repair(const struct report_request *request);

struct watch_request {
    char *const *paths; /* files and folders; ends with NULL */
    bool recursive;
    bool once;
    const char *from; /* how far back the charts reach, as "-10m"; or NULL */
};

/* Follows recordings on standard output until all have ended. */
enum report_status report_watch(const struct watch_request *request);

enum report_status report_plot(const struct report_request *request);

/* Whether an output of that name, which may be NULL, is the page. */
bool report_names_page(const char *path);

/* Runs an export on those of several inputs that can be read to their end. */
enum report_status report_export_several(const struct report_request *request,
                                         enum report_status export(const struct report_request *));

enum report_status report_export_csv(const struct report_request *request);
enum report_status report_export_json(const struct report_request *request);
enum report_status report_export_jsonl(const struct report_request *request);
enum report_status report_export_trace(const struct report_request *request);
enum report_status report_export_parquet(const struct report_request *request);
enum report_status report_export_pprof(const struct report_request *request);
enum report_status report_export_folded(const struct report_request *request);
enum report_status report_export_otlp(const struct report_request *request);

#endif
