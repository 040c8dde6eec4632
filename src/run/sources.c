#include "sources.h"

#include "timem/base/number.h"
#include "timem/sources/counters.h"

static const struct source *const all_sources[] = {
    &network_source,  &counters_source, &cgroup_source, &pss_source,   &usage_source,
    &programs_source, &profile_source,  &waits_source,  &trace_source,
};
_Static_assert(ARRAY_LENGTH(all_sources) <= SOURCES_MAX, "raise SOURCES_MAX");

#define CALL_EACH(sources, function, ...)                                                          \
    for (size_t i = 0; i < (sources)->count; i++) {                                                \
        void *state = (sources)->open[i].state;                                                    \
        if ((sources)->open[i].source->function) {                                                 \
            (sources)->open[i].source->function(__VA_ARGS__);                                      \
        }                                                                                          \
    }

bool sources_need_hold(const struct config *config)
{
    return config->network_stats || config->pss || config->programs || config->profile_freq > 0 ||
           config->waits || config->trace_syscalls ||
           (config->use_papi && (config->events_given || counters_have_pmu()));
}

bool sources_open(struct sources *sources, struct source_context *context)
{
    for (size_t i = 0; i < ARRAY_LENGTH(all_sources); i++) {
        void *state = NULL;
        int error = all_sources[i]->open(context, &state);
        if (error && !context->config->best_effort) {
            return false;
        }
        if (!error && state) {
            sources->open[sources->count].source = all_sources[i];
            sources->open[sources->count++].state = state;
        }
    }
    return true;
}

void *sources_state(const struct sources *sources, const struct source *source)
{
    for (size_t i = 0; i < sources->count; i++) {
        if (sources->open[i].source == source) {
            return sources->open[i].state;
        }
    }
    return NULL;
}

void sources_describe(const struct sources *sources, cJSON *header)
{
    CALL_EACH(sources, describe, state, header)
}

void sources_start(const struct sources *sources)
{
    CALL_EACH(sources, start, state)
}

void sources_sample(const struct sources *sources, struct sample *sample)
{
    CALL_EACH(sources, sample, state, sample)
}

void sources_stop(const struct sources *sources)
{
    CALL_EACH(sources, stop, state)
}

void sources_summarize(const struct sources *sources, cJSON *summary)
{
    CALL_EACH(sources, summarize, state, summary)
}

void sources_close(struct sources *sources)
{
    CALL_EACH(sources, close, state)
    sources->count = 0;
}
