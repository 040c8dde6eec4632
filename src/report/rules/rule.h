/* To add a finding: write its check, declare it here, and list it, with its thresholds, in rules.c.
 * A false alarm costs more than a miss, so a check that lacks a fact says nothing. */
#ifndef TIMEM_RULE_H
#define TIMEM_RULE_H

#include "timem/model/amount.h"
#include "timem/report/findings.h"

/* If the fault is there: fills in the text, evidence and remedy, and returns true. It may change
 * the severity. */
typedef bool rule_check(const struct facts *facts, struct finding *finding);

/* Whose facts a check is given. What it says of a job replaces what it said of the ranks. */
enum {
    FOR_LONE_RUN = 1,
    FOR_RANK = 2,
    FOR_JOB = 4, /* `facts->run` is then NULL */
    FOR_EACH_RUN = FOR_LONE_RUN | FOR_RANK,
    FOR_WHOLE = FOR_LONE_RUN | FOR_JOB,
    FOR_ALL = FOR_EACH_RUN | FOR_JOB
};

struct rule {
    const char *id;
    enum severity severity;
    unsigned subjects;
    rule_check *check;
    const char *unless[10]; /* the findings that explain this one, or make it moot */
};

/* Ends with a row of zeros. Findings that are equally grave keep this order. */
extern const struct rule rules[];

/* Shares are fractions. */
struct thresholds {
    double near_limit_share;
    double throttled_share;
    double throttled_min_ns;
    double oversubscribed_share;
    double oversubscribed_min_ns;
};

extern const struct thresholds thresholds;

rule_check check_out_of_memory, check_memory_near_limit; /* memory.c */
rule_check check_outside_signal;                         /* ending.c */
rule_check check_launcher_only;                          /* launcher.c */
rule_check check_cpu_throttled, check_oversubscribed;    /* cpu.c */

/* The signal that ended the command or, going by its status, a child of it; otherwise 0. */
int rule_fatal_signal(const struct run_view *run);

/* Sets one figure of the evidence; null for VALUE_UNKNOWN. */
static inline void finding_note(struct finding *finding, const char *key, uint64_t value)
{
    json_set(finding->evidence, key, json_u64(value));
}

#endif
