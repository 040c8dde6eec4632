/* What was wrong with a job, as far as the evidence goes, and what to change. timem and
 * timem-report share the rules, which are in src/job/rules. */
#ifndef TIMEM_FINDINGS_H
#define TIMEM_FINDINGS_H

#include "timem/job/facts.h"

enum severity {
    SEVERITY_ERROR,
    SEVERITY_WARNING,
    SEVERITY_NOTE
};

struct finding {
    const char *id;
    enum severity severity;
    bool is_stored;     /* see findings_store */
    struct text text;   /* printable; a line for each sentence, without a stop or a last newline */
    struct text remedy; /* one such sentence, or empty */
    cJSON *evidence;    /* an object of figures */
    const char *site_note; /* printable and borrowed; NULL if the site adds none */
    uint64_t cost_ns; /* the wall time that the fault cost, if it is a cause of slowness; or 0 */

    /* In a job's list, how many ranks have it, and the one whose words these are. Otherwise 0. */
    size_t rank_count;
    uint64_t rank;
    const char *host; /* borrowed; may be NULL */

    /* Likewise in a job of several launches: how many have it, and the name of the first. */
    size_t launch_count;
    const char *launch; /* borrowed */
};

/* Gravest first, then the costlier of two causes first, and at most one of each id. Start from {0}.
 */
struct findings {
    struct finding *items;
    size_t count;
    size_t capacity;
    bool failed; /* memory ran out */
};

/* Tries the rules for a run or, once its ranks' findings are in the list, those for a job. Then it
 * drops each finding that another one explains. */
void findings_add(struct findings *findings, const struct facts *facts);

/* Counts a rank's findings in those of its job. The first rank to have an id speaks for the others,
 * unless a later one has it more gravely. */
void findings_add_rank(struct findings *job, const struct findings *own, uint64_t rank,
                       const char *host);

/* The same for one of a job's several launches, but for the findings that only the whole job can
 * show. With a NULL name it is the only launch, and all are copied as they are. */
void findings_add_launch(struct findings *job, const struct findings *own, const char *name);

/* For findings that are kept by the thousand: moves their words to `store`, from which they and
 * their copies then borrow them. */
void findings_store(struct findings *findings, struct tally *store, bool keeps_evidence);

/* NULL if none has that id. */
struct finding *findings_find(const struct findings *findings, const char *id);

/* Takes out the finding with that id, if there is one. */
void findings_drop(struct findings *findings, const char *id);

/* Its text on one line, without a last stop. */
void finding_print_sentences(struct text *out, const struct finding *finding);
const char *severity_name(enum severity severity);

/* The list for `summary --json`. */
cJSON *findings_create_json(const struct findings *findings);
void findings_free(struct findings *findings);

#endif
