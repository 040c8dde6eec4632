/* The little that a summary of many recordings keeps of each. */
#ifndef TIMEM_RUNS_H
#define TIMEM_RUNS_H

#include "timeline.h"

#include "timem/analyze/commands.h"
#include "timem/base/tally.h"
#include "timem/report/needs.h"

/* The quantities that are compared: the metrics, then these, then the counters. */
enum {
    COLUMN_CPU_NS = METRIC_COUNT,
    COLUMN_APPLICATION_NS,
    COLUMN_MPI_NS,
    COLUMN_COUNTERS,
    COLUMNS_MAX = COLUMN_COUNTERS + COUNTERS_MAX
};

struct run {
    const char *path;
    size_t order; /* among the inputs */

    /* These belong to runs.strings, so equal strings are equal pointers. NULL where unknown. */
    const char *host;
    const char *job_id;
    const char *step;
    const char *launcher;
    const char *command; /* shortened, and safe for a terminal */
    const char *diagnosis;

    /* Numbers that are equal for runs with the same launch, and with the same output name. */
    size_t launch;
    size_t stem;

    bool is_rank;
    bool duplicate; /* another run of its job has the same rank */
    uint64_t rank;
    uint64_t size;
    uint64_t pid;
    uint64_t started_unix_ns; /* 0 where unknown */

    bool complete;
    bool core_dumped;
    int64_t exit_code;   /* -1 for none */
    int64_t exit_signal; /* 0 for none */
    uint64_t values[COLUMNS_MAX];
    struct needs needs;
    struct timeline memory;
};

struct runs {
    struct run *items;
    size_t count;
    bool has[COLUMNS_MAX]; /* in any run */
    struct tally counter_names;
    struct tally strings;
    cJSON *quality;    /* the runs' counts summed, and their reasons */
    cJSON *unreadable; /* the paths that were left out */
};

/* Reads every input. One that cannot be read is logged and left out. False without memory. */
bool runs_load(struct runs *runs, const struct report_request *request);
void runs_free(struct runs *runs);

const char *runs_column_name(const struct runs *runs, size_t column);
enum metric_unit runs_column_unit(size_t column);

/* Whether it is a node's or a cgroup's figure, which several ranks may each have counted. */
bool runs_column_is_shared(size_t column);

bool run_failed(const struct run *run);

/* "ok", "status 3", "SIGKILL" or "incomplete". */
void run_print_ending(struct text *out, const struct run *run);
cJSON *run_create_exit(const struct run *run);

/* Its lines, indented. */
void run_print_diagnosis(struct text *out, const struct run *run);

#endif
