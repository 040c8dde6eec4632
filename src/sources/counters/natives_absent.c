/* Stands in for natives.c in a build without libpfm4. Only natives_load is ever reached. */
#include "natives.h"

struct natives *natives_load(struct problem *problem)
{
    PROBLEM_SET(problem, "this timem was built without libpfm4, which native events and presets "
                         "need; rebuild it with --with-pfm");
    return NULL;
}

void natives_restart(const struct natives *natives)
{
    (void)natives;
}

void natives_free(struct natives *natives)
{
    (void)natives;
}

enum native_match natives_encode(const struct natives *natives, const char *name, bool kernel,
                                 struct event_code *code)
{
    (void)natives, (void)name, (void)kernel, (void)code;
    return NATIVE_NOT_FOUND;
}

const char *natives_find_elsewhere(const struct natives *natives, const char *name)
{
    (void)natives, (void)name;
    return NULL;
}

void natives_each(const struct natives *natives, name_visitor *visit, void *context)
{
    (void)natives, (void)visit, (void)context;
}
