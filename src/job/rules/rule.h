/* To add a finding: write its check in this folder, and give it a row in rule_table.h.
 * A false alarm costs more than a miss, so a check that lacks a fact says nothing. */
#ifndef TIMEM_RULE_H
#define TIMEM_RULE_H

#include "timem/job/site.h"
#include "timem/model/amount.h"

/* If the fault is there: fills in the text, evidence and remedy, and returns true. It may change
 * the severity. */
typedef bool rule_check(const struct facts *facts, struct finding *finding);

/* Whose facts a check is given. What it says of a launch replaces what it said of the ranks; a
 * check that is for launches alone does so only if it finds the fault. */
enum {
    FOR_LONE_RUN = 1,
    FOR_RANK = 2,
    FOR_JOB = 4,     /* the ranks of a launch together; `facts->run` is NULL */
    FOR_STEPS = 8,   /* several launches together, and then none alone; `ranks` is NULL too */
    FOR_CHANGE = 16, /* a rise among the runs of one name; only `change` is set */
    FOR_EACH_RUN = FOR_LONE_RUN | FOR_RANK,
    FOR_WHOLE = FOR_LONE_RUN | FOR_JOB,
    FOR_ALL = FOR_EACH_RUN | FOR_JOB
};

struct rule {
    const char *id;
    enum severity severity;
    unsigned subjects;
    rule_check *check;
    const char *unless[16]; /* the findings that explain this one, or make it moot */
};

/* Ends with a row of zeros. */
extern const struct rule rules[];

#define RULE(id, severity, subjects, check, ...) rule_check check;
#include "rule_table.h"
#undef RULE

/* A threshold that a site may want to move is a row in threshold_table.h. Any other stands above
 * the check that uses it, but for these shared ones. Shares are of the wall time unless they say
 * otherwise. */
#define ONE_SECOND 1e9
#define ONE_MINUTE 60e9
#define ONE_MIB 0x1p20
#define ONE_GIB 0x1p30
#define RUN_MIN_NS (3 * ONE_SECOND)   /* a shorter run has no habits */
#define LONG_RUN_NS (10 * ONE_MINUTE) /* past its start-up, even if it is cut short */
#define THROTTLED_SHARE 0.1
#define THROTTLED_MIN_NS (0.1 * ONE_SECOND)
#define CONTENDED_SHARE 0.25 /* of the wall time, and also of the CPU time that was wanted */

/* Whether the run shows what its grant was needed for. Where it may be only a part of the story,
 * the finding becomes a note. */
bool rule_can_judge(const struct facts *facts, struct finding *finding);

/* The signal that ended the command or, going by its status, a child of it; otherwise 0. */
int rule_fatal_signal(const struct ending *ending);

bool rule_is_stalled(const struct facts *run);

/* As in "rank 3 on node7", where `word` is "rank". */
void rule_print_rank(struct text *out, const char *word, const struct facts *rank);

/* Sets one figure of the evidence; null for VALUE_UNKNOWN. */
static inline void finding_note(struct finding *finding, const char *key, uint64_t value)
{
    json_set(finding->evidence, key, json_u64(value));
}

#endif
