/* What `summary` concluded, kept as data for the page. `summary` fills it in while it prints, so
 * the two cannot disagree. All text in it is safe to print. */
#ifndef TIMEM_ANALYZE_BRIEF_H
#define TIMEM_ANALYZE_BRIEF_H

#include "timem/analyze/commands.h"
#include "timem/base/table.h"
#include "timem/report/findings.h"

enum time_part {
    PART_APPLICATION,
    PART_MPI,
    PART_OPENMP,
    PART_COUNT
};

struct rank_time {
    uint64_t rank;
    uint64_t ns[PART_COUNT];
};

/* Start from {0}. Unrelated jobs have no outcome, context or figures. */
struct brief {
    struct text command; /* or how many unrelated jobs there are */
    struct text outcome;
    bool is_amiss;
    struct table context; /* rows of a label and its value: when, where, which job */
    cJSON *findings;      /* as in summary --json; among unrelated jobs each has a `file` */

    bool has_figures;
    struct needs needs;
    struct efficiency efficiency;
    uint64_t cpu_ns;
    struct quality cpu_quality; /* without its reason */
    const char *memory_scope;   /* "", or what the memory is that of */
    struct text request;        /* as printed */
    struct text notes;          /* likewise */

    struct rank_time *ranks; /* those with a profile, if any was outside the application */
    size_t rank_count;
    struct table *tables; /* all that were printed */
    size_t table_count;
    size_t table_capacity;
    char *text; /* the whole summary */
    bool failed;
};

/* Runs `summary` on the request's inputs. Logs what fails; free the brief either way. */
bool brief_read(struct brief *brief, const struct report_request *request);
void brief_free(struct brief *brief);

/* For `summary`. These do nothing if `brief` is NULL; the last two are in jobs/brief.c. */
struct digest;
struct jobs;
struct merge;
void brief_note_run(struct brief *brief, const struct digest *digest);
void brief_note_job(struct brief *brief, const struct merge *merge);
void brief_note_jobs(struct brief *brief, const struct jobs *jobs);

/* Parts of those. A NULL value adds nothing. */
void brief_add_context(struct brief *brief, const char *label, const char *value);
void brief_add_start(struct brief *brief, uint64_t unix_ns);
void brief_add_placement(struct brief *brief, const struct job *job);
void brief_add_findings(struct brief *brief, const struct findings *findings, const char *file);
void brief_set_figures(struct brief *brief, const struct facts *facts, struct quality cpu_quality);

#endif
