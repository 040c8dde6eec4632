/* Stands in for source.c in a build that cannot unwind. */
#include "timem/sources/source.h"

#if defined(__x86_64__) || defined(__aarch64__)
#define REASON "this timem was built without libdw (elfutils); see configure's --with-libdw"
#else
#define REASON "timem unwinds stacks on x86-64 and aarch64 only"
#endif

static int open_source(struct source_context *context, void **state)
{
    (void)state;
    if (context->config->profile_freq <= 0 || context->config->optional.profile) {
        return 0;
    }
    return source_refuse(context->config, "cannot profile: " REASON);
}

static bool needs_hold(const struct config *config)
{
    return config->profile_freq > 0;
}

const struct source profile_source = {
    .needs_hold = needs_hold,
    .open = open_source,
};
