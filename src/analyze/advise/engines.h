/* Each workflow engine's configuration for a request. */
#ifndef TIMEM_ADVISE_ENGINES_H
#define TIMEM_ADVISE_ENGINES_H

#include "forecast.h"

#include "timem/analyze/commands.h"

struct engine {
    const char *comment; /* starts a line that the engine ignores */
    const char *head;
    void (*print_step)(struct text *out, const struct forecast *forecast);
    const char *foot;
};

/* NULL for ENGINE_NONE. */
const struct engine *engine_get(enum workflow_engine engine);

#endif
