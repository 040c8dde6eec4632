/* Every source, called in turn. */
#ifndef TIMEM_RUN_SOURCES_H
#define TIMEM_RUN_SOURCES_H

#include "timem/sources/source.h"

#define SOURCES_MAX 32

/* Start from {0}. */
struct sources {
    /* May be set before sources_open, which then calls it before it asks the GPUs' driver. */
    void (*before_gpus)(void *run);
    void *run;

    size_t count;
    struct {
        const struct source *source;
        void *state;
    } open[SOURCES_MAX];
};

/* Whether a source must attach to the command before its exec, or could refuse the run. */
bool sources_need_hold(const struct config *config);

/* Opens every source. Returns false if one refused the run, and --best-effort was not given. */
bool sources_open(struct sources *sources, struct source_context *context);

/* A source's state, or NULL if that source is not open. */
void *sources_state(const struct sources *sources, const struct source *source);

void sources_describe(const struct sources *sources, cJSON *header);
void sources_start(const struct sources *sources);
void sources_sample(const struct sources *sources, struct sample *sample);
void sources_give_up(const struct sources *sources);
void sources_stop(const struct sources *sources);
void sources_summarize(const struct sources *sources, cJSON *summary);
void sources_close(struct sources *sources);

#endif
