/* What a source measures for the request, beyond the samples, reaches the summary only if timem
 * lives to write one. So the source also sends it in `interim` events, which the fold puts in the
 * summary of a run that is still going or was killed. */
#ifndef TIMEM_INTERIM_H
#define TIMEM_INTERIM_H

#include "timem/model/channel.h"

#define INTERIM_VALUES_MAX 16

/* Members of one object in the summary. */
struct summary_part {
    const char *path; /* "cgroup", "pss", "usage", or "usage." and a key */
    const char *name; /* its member `name`, or NULL */
    const char *const *keys;
    const uint64_t *values;
    size_t count;
    uint64_t noise; /* a change up to this is not urgent */
};

/* Bytes that change no request. */
#define INTERIM_NOISE_BYTES (UINT64_C(4) << 20)

/* What was sent last. Start from {0}. */
struct interim {
    uint64_t t_ns;
    uint64_t values[INTERIM_VALUES_MAX];
    uint64_t events;
};

/* Where a source puts its parts. Its `sample` sets the first two members, and its `summarize` the
 * third, so that one function lists a part's members for both. */
struct part_outlet {
    struct channel *channel;
    const struct sample *sample;
    cJSON *summary;
};

/* To a channel, the part goes at once if a value has changed by 3%, and otherwise at ever longer
 * intervals: about 800 times in a day at most. That never allocates. */
void summary_part_put(const struct summary_part *part, const struct part_outlet *outlet,
                      struct interim *sent);

/* The object at a part's path, which is added if it is missing; NULL if that is no such path. */
cJSON *summary_object_at(cJSON *summary, const char *path);

#endif
