/* Takes the samples: on the timer's ticks, at marks and at the exit. */
#ifndef TIMEM_RUN_SAMPLER_H
#define TIMEM_RUN_SAMPLER_H

#include "sources.h"
#include "spacing.h"

#include "timem/run/schedule.h"

#include <time.h>

struct sampler {
    struct source_context *context;
    const struct sources *sources;
    struct schedule schedule; /* with no period until the exec, or if sampling is off */
    bool has_timer;
    timer_t timer;

    bool may_space_out; /* until a rate is set */
    struct spacing spacing;

    struct sample last;    /* the latest reading */
    struct sample highest; /* of each counter, so far */
    struct sample totals;
    uint64_t readings;
    uint64_t taken; /* samples, which are fewer once they are spaced out */
    uint64_t missed;
    uint64_t missed_since_last;
    uint64_t throttled;
    uint64_t rest_until_ns;
    uint64_t cpu_ns; /* the thread's, after the last costly sample */
};

/* Creates the timer, in a sampler that starts from {0}. Returns a negative errno if it cannot; the
 * exit sample can still be taken. */
int sampler_open(struct sampler *sampler, struct source_context *context,
                 const struct sources *sources);
void sampler_close(struct sampler *sampler);

/* Starts the ticks. Call it once the command has exec'd. */
void sampler_start(struct sampler *sampler);

/* Takes a sample if a tick is due. */
void sampler_tick(struct sampler *sampler);

void sampler_mark(struct sampler *sampler, const char *text);
void sampler_set_rate(struct sampler *sampler, double freq);
void sampler_set_paused(struct sampler *sampler, bool paused);

/* Stops the timer and the sources, and leaves the exit sample in `last`, unsent. */
void sampler_finish(struct sampler *sampler);

/* Sends an event that happens now. */
void sampler_send_event(struct sampler *sampler, const struct event_type *type,
                        const struct event_value *values);

#endif
