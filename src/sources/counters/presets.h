/* What PAPI's presets, and a user's own derived events, are made of on this CPU. For one thread.
 *
 * PAPI only gives the definitions. If it counted, it would either pin its counters, which takes
 * them from the job and stops unnoticed when another has them, or hide how long each was counted.
 */
#ifndef TIMEM_COUNTERS_PRESETS_H
#define TIMEM_COUNTERS_PRESETS_H

#include "event_code.h"
#include "formula.h"

#define TERMS_MAX 32

struct presets;

/* Loads PAPI, which may shut libpfm4 down on the way. Returns NULL, with the reason, if it was left
 * out of the build or cannot be loaded. */
struct presets *presets_load(struct problem *problem);
void presets_free(struct presets *presets);

/* Visits every preset, defined on this CPU or not. */
void presets_each(const struct presets *presets, name_visitor *visit, void *context);

struct definition {
    size_t count;                 /* 0 if the event cannot be counted here */
    const char *names[TERMS_MAX]; /* of native events; they last until the next presets_define */
    struct formula formula;
};

/* Looks up the terms and formula of an event. Returns false if PAPI does not know the name. The
 * problem is set if there are no terms. */
bool presets_define(struct presets *presets, const char *name, struct definition *definition,
                    struct problem *problem);

#endif
