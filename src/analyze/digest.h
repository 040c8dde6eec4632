/* All that `summary` takes from one pass through a run. */
#ifndef TIMEM_ANALYZE_DIGEST_H
#define TIMEM_ANALYZE_DIGEST_H

#include "phases.h"
#include "series/bins.h"
#include "series/tracks.h"

#include "timem/report/findings.h"

enum strip_id {
    STRIP_CPU,
    STRIP_MEMORY,
    STRIP_READ,
    STRIP_WRITTEN,
    STRIP_COUNT
};

/* Of a gauge or a high-water mark. */
struct level {
    uint64_t peak;
    uint64_t peak_t_ns; /* VALUE_UNKNOWN until a sample has it */
    double integral;
    double known_ns;
};

struct digest {
    const cJSON *header;
    const struct layout *layout;
    cJSON *summary; /* the reader's, with the tables' parts that it lacked */
    struct run_view view;
    struct facts facts;
    struct findings findings;

    uint64_t origin_ns;
    uint64_t samples;
    struct sample last;
    uint64_t shortest_period_ns;
    uint64_t longest_period_ns;
    uint64_t paused_ns;
    uint64_t paused_since_ns; /* VALUE_UNKNOWN while sampling */
    bool paused_since_last;

    struct level levels[LAYOUT_MAX];
    struct tracks rates;
    struct bins strips[STRIP_COUNT]; /* of one row each */
    struct phases phases;
};

/* Reads to the end. The digest borrows from the reader. Failures are logged, and give NULL. */
struct digest *digest_create(struct reader *reader);
void digest_destroy(struct digest *digest);

/* When a level first stood at its total, or VALUE_UNKNOWN; and its mean over time, or NaN. */
uint64_t digest_peak_t_ns(const struct digest *digest, size_t id);
double digest_mean(const struct digest *digest, size_t id);

/* With `all`, the trifles too. */
void digest_print(struct text *out, const struct digest *digest, bool all, bool colour);

/* At most so many sparklines, and then a line for their axis. */
void digest_print_strips(struct text *out, const struct digest *digest, size_t most, bool all);

#endif
