/* Stands in for presets.c in a build without PAPI. Only presets_load is ever reached. */
#include "presets.h"

struct presets *presets_load(struct problem *problem)
{
    PROBLEM_SET(problem, "this timem was built without PAPI, which presets other than "
                         "PAPI_TOT_CYC and PAPI_TOT_INS need; rebuild it with --with-papi");
    return NULL;
}

void presets_free(struct presets *presets)
{
    (void)presets;
}

void presets_each(const struct presets *presets, name_visitor *visit, void *context)
{
    (void)presets, (void)visit, (void)context;
}

bool presets_define(struct presets *presets, const char *name, struct definition *definition,
                    struct problem *problem)
{
    (void)presets, (void)name, (void)definition, (void)problem;
    return false;
}
