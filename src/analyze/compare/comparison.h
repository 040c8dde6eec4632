/* What `compare` found, for its gates and its two outputs. */
#ifndef TIMEM_COMPARE_COMPARISON_H
#define TIMEM_COMPARE_COMPARISON_H

#include "limit.h"
#include "rows.h"

/* Why a gate's verdict may be wrong. */
enum doubt {
    DOUBT_NOISE,
    DOUBT_FEW_RUNS,
    DOUBT_RUNS_ABOVE,
    DOUBT_NEW_LOWER_BOUND,
    DOUBT_BASE_LOWER_BOUND,
    DOUBT_ESTIMATE,
    DOUBT_UPPER_BOUND,
    DOUBT_COUNT
};

struct gate {
    const struct row *row;
    struct limit limit;
    long double amount;        /* of an absolute gate */
    size_t runs_above;         /* likewise */
    struct change_range range; /* of a gate on the change */
    bool failed;
    bool doubts[DOUBT_COUNT];
};

struct comparison {
    const struct report_request *request;
    struct side sides[SIDES];
    struct rows rows;
    struct gate *gates; /* one for each of the request's */
};

static inline bool comparison_has_repeats(const struct comparison *comparison)
{
    return comparison->sides[BASE].count > 1 || comparison->sides[NEW].count > 1;
}

static inline bool comparison_can_tell_noise(const struct comparison *comparison)
{
    return noise_can_be_told(comparison->sides[BASE].count, comparison->sides[NEW].count);
}

/* These log their failures. gates_parse needs only the request, so it runs before any reading. */
bool gates_parse(struct comparison *comparison);
enum report_status gates_judge(struct comparison *comparison);

void comparison_print_text(struct text *out, const struct comparison *comparison);
void comparison_print_json(struct text *out, const struct comparison *comparison);

#endif
