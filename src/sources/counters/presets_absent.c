/* Stands in for presets.c in a build without PAPI. Only presets_load is ever reached. */
#include "presets.h"

struct presets *presets_load(bool kernel, struct problem *problem)
{
    (void)kernel;
    PROBLEM_SET(problem, "this timem was built without PAPI, which presets other than "
                         "PAPI_TOT_CYC and PAPI_TOT_INS need; rebuild it with --with-papi");
    return NULL;
}

void presets_free(struct presets *presets)
{
    (void)presets;
}

bool presets_count_kernel(const struct presets *presets)
{
    (void)presets;
    return false;
}

bool presets_find(const struct presets *presets, const char *name, int *code)
{
    (void)presets, (void)name, (void)code;
    return false;
}

void presets_each(const struct presets *presets, name_visitor *visit, void *context)
{
    (void)presets, (void)visit, (void)context;
}

bool presets_try(const struct presets *presets, int code, struct problem *problem)
{
    (void)presets, (void)code, (void)problem;
    return false;
}

bool presets_fit(const struct presets *presets, const int *codes, size_t count)
{
    (void)presets, (void)codes, (void)count;
    return false;
}

bool presets_start(struct presets *presets, pid_t pid, const int *codes, size_t count,
                   bool multiplex, struct problem *problem)
{
    (void)presets, (void)pid, (void)codes, (void)count, (void)multiplex, (void)problem;
    return false;
}

bool presets_read(const struct presets *presets, long long *values)
{
    (void)presets, (void)values;
    return false;
}
