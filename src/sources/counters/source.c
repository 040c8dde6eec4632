#include "timem/source.h"

static int open_source(struct source_context *context, void **state)
{
    (void)context;
    (void)state;
    return 0;
}

const struct source counters_source = {.open = open_source};
