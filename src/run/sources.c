#include "sources.h"

#include "source_list.h"

#include "timem/run/columns.h"
#include "timem/sources/proctree.h"

#include <string.h>

#define DECLARE(name) extern const struct source name##_source;
SOURCE_LIST(DECLARE)

#define POINT_AT(name) &name##_source,
static const struct source *const all_sources[] = {SOURCE_LIST(POINT_AT)};
_Static_assert(ARRAY_LENGTH(all_sources) <= SOURCES_MAX, "raise SOURCES_MAX");

#define CALL_EACH(sources, function, ...)                                                          \
    for (size_t i = 0; i < (sources)->count; i++) {                                                \
        void *state = (sources)->open[i].state;                                                    \
        if ((sources)->open[i].source->function) {                                                 \
            (sources)->open[i].source->function(__VA_ARGS__);                                      \
        }                                                                                          \
    }

void run_list_columns(struct layout *layout)
{
    proctree_list_columns(layout);
    for (size_t i = 0; i < ARRAY_LENGTH(all_sources); i++) {
        for (size_t column = 0; column < all_sources[i]->column_count; column++) {
            layout_add(layout, &all_sources[i]->columns[column]);
        }
    }
}

bool sources_need_hold(const struct config *config)
{
    for (size_t i = 0; i < ARRAY_LENGTH(all_sources); i++) {
        if (all_sources[i]->needs_hold && all_sources[i]->needs_hold(config)) {
            return true;
        }
    }
    return false;
}

static int open_one(const struct source *source, struct source_context *context, void **state)
{
    struct layout *layout = context->layout;
    size_t added_count = layout->added_count;
    bool had[LAYOUT_MAX];
    memcpy(had, layout->has, sizeof had);
    int error = source->open(context, state);
    if (error) {
        layout->added_count = added_count;
        memcpy(layout->has, had, sizeof had);
    }
    if (error && *state) {
        source->close(*state);
    }
    return error;
}

bool sources_open(struct sources *sources, struct source_context *context)
{
    for (size_t i = 0; i < ARRAY_LENGTH(all_sources); i++) {
        void *state = NULL;
        if (all_sources[i] == &gpu_source && sources->before_gpus) {
            sources->before_gpus(sources->run);
        }
        int error = open_one(all_sources[i], context, &state);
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

void sources_give_up(const struct sources *sources)
{
    CALL_EACH(sources, give_up, state)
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
