/* A counter's rate over measured time, in intervals long enough for it to be steady. */
#ifndef TIMEM_SERIES_RATE_H
#define TIMEM_SERIES_RATE_H

#include "series.h"

#include "timem/model/sample.h"

struct point {
    uint64_t t_ns;
    uint64_t value; /* or VALUE_UNKNOWN */
};

/* Set the first three members and zero the rest. */
struct rate {
    struct span_sink sink; /* is given the growth per second */
    uint64_t interval_ns;  /* the shortest time over which a rate is taken */
    bool stepped;          /* the counter moves in coarse steps */

    struct point last;
    /* The latest interval is pending back, since a remainder too short for a rate may yet join it.
     */
    struct point pending_from;
    struct point open_from;
    bool has_pending;
    bool sealed; /* the pending interval ended at a mark */
    bool joined; /* the next span follows the one before without a gap */
};

/* `origin_ns` is when the counter was zero. */
void rate_start(struct rate *rate, uint64_t origin_ns);

/* Points come in time order. `after_pause` says that sampling had stopped since the last one: that
 * time gets its mean rate. A counter that is unknown or falls leaves a gap. */
void rate_add(struct rate *rate, uint64_t t_ns, uint64_t value, const struct sample *sample,
              bool after_pause);

/* Emits the pending interval at once. Later data starts a new interval. */
void rate_flush(struct rate *rate);

void rate_finish(struct rate *rate);

#endif
