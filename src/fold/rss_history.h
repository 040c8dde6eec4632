/* A run's RSS on the wall clock, as it is gathered for the outline's `memory`. */
#ifndef TIMEM_FOLD_RSS_HISTORY_H
#define TIMEM_FOLD_RSS_HISTORY_H

#include "thinning.h"

struct rss_history {
    struct thinned points; /* each level holds until the next point */
    uint64_t end_unix_ns;
    uint64_t ticks; /* a hash of the periods, if ticks follow the wall clock; otherwise 0 */
    bool is_rough;  /* the clock was set back, or samples hold the peaks of intervals */
};

struct rss_history rss_history_create(const cJSON *header);

/* `is_spaced`: the sample holds the highest RSS since the one before. */
void rss_history_add(struct rss_history *history, const struct sample *sample, bool is_spaced);
void rss_history_add_rate(struct rss_history *history, const cJSON *event);

void rss_history_summarize(const struct rss_history *history, cJSON *outline);
void rss_history_code(struct rss_history *history, struct codec *codec);

#endif
