#include "catalog.h"

#include "timem/base/number.h"
#include "timem/sources/perf.h"

#include <stdlib.h>
#include <string.h>

const char catalog_no_pmu[] =
    "this machine offers no hardware counters (PMU), as is usual in a virtual machine; run on bare "
    "metal or turn on the hypervisor's virtual PMU, or use software events such as "
    "perf::TASK-CLOCK";

/* The presets that the kernel defines on every CPU. */
static const struct {
    const char *name;
    uint64_t config;
    const char *description;
} built_in[] = {
    {"PAPI_TOT_CYC", PERF_COUNT_HW_CPU_CYCLES, "Total cycles"},
    {"PAPI_TOT_INS", PERF_COUNT_HW_INSTRUCTIONS, "Instructions completed"},
};

void catalog_init(struct catalog *catalog, struct pmus pmus)
{
    *catalog = (struct catalog){.pmus = pmus};
    catalog->perf_error = direct_probe(&catalog->kernel);
}

void catalog_free(struct catalog *catalog)
{
    presets_free(catalog->presets);
    natives_free(catalog->natives);
}

/* These are meant for the job, which is already forked and keeps them. In timem they would make the
 * libraries print, even on the job's stdout. */
static void silence_libraries(void)
{
    static const char *const variables[] = {"PAPI_VERBOSE", "PAPI_DEBUG", "LIBPFM_VERBOSE",
                                            "LIBPFM_DEBUG", "LIBPFM_DEBUG_STDOUT"};
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
        unsetenv(variables[i]);
    }
}

struct natives *catalog_natives(struct catalog *catalog)
{
    if (!catalog->natives && !*catalog->no_natives.text) {
        silence_libraries();
        catalog->natives = natives_load(&catalog->no_natives);
    }
    return catalog->natives;
}

struct presets *catalog_presets(struct catalog *catalog)
{
    if (!catalog->presets && !*catalog->no_presets.text) {
        silence_libraries();
        catalog->presets = presets_load(catalog->kernel, &catalog->no_presets);
    }
    return catalog->presets;
}

struct visit {
    name_visitor *visit;
    void *context;
};

static size_t find_built_in(const char *name)
{
    size_t i = 0;
    while (i < ARRAY_LENGTH(built_in) && strcmp(name, built_in[i].name) != 0) {
        i++;
    }
    return i;
}

static void visit_unless_built_in(void *context, const char *name, const char *description)
{
    const struct visit *next = context;
    if (find_built_in(name) == ARRAY_LENGTH(built_in)) {
        next->visit(next->context, name, description);
    }
}

void catalog_each(struct catalog *catalog, name_visitor *visit, void *context)
{
    for (size_t i = 0; i < ARRAY_LENGTH(built_in); i++) {
        visit(context, built_in[i].name, built_in[i].description);
    }
    if (catalog_presets(catalog)) {
        presets_each(catalog->presets, visit_unless_built_in, &(struct visit){visit, context});
    }
    if (catalog_natives(catalog)) {
        natives_each(catalog->natives, visit, context);
    }
}

/* A cause that goes deeper than the event itself replaces the counter's problem. */
static void blame_machine(const struct catalog *catalog, bool needs_pmu, struct counter *counter)
{
    if (needs_pmu && catalog->pmus.count == 0) {
        PROBLEM_SET(&counter->problem, "%s", catalog_no_pmu);
    } else if (catalog->perf_error) {
        PROBLEM_SET(&counter->problem, "%s", perf_explain(catalog->perf_error).text);
    }
}

static void open_directly(const struct catalog *catalog, enum backend backend, pid_t pid,
                          struct counter *counter)
{
    const struct event_code *code = &counter->code;
    const char *remedy = catalog->kernel ? "drop the modifier"
                                         : "an administrator can allow that with `sysctl "
                                           "kernel.perf_event_paranoid=1`";
    if (direct_is_always_zero(code)) {
        PROBLEM_SET(&counter->problem, "it happens in kernel mode, which is not counted; %s",
                    remedy);
    } else if (code->kernel && !catalog->kernel) {
        PROBLEM_SET(&counter->problem, "this user may not count kernel mode; %s", remedy);
    } else {
        int error = direct_open(&counter->direct, code, &catalog->pmus, pid);
        if (!error) {
            counter->backend = backend;
            return;
        }
        PROBLEM_SET(&counter->problem, "%s", perf_explain(error).text);
    }
    blame_machine(catalog, direct_needs_pmu(code), counter);
}

/* False if PAPI does not know the name. */
static bool try_papi(struct catalog *catalog, struct counter *counter)
{
    const struct presets *presets = catalog_presets(catalog);
    if (!presets || !presets_find(presets, counter->name, &counter->papi_code)) {
        return false;
    }
    counter->code = (struct event_code){.user = true, .kernel = presets_count_kernel(presets)};
    if (presets_try(presets, counter->papi_code, &counter->problem)) {
        counter->backend = BACKEND_PAPI;
    } else {
        blame_machine(catalog, true, counter);
    }
    return true;
}

static void reject(const char *fault, struct counter *counter)
{
    counter->misspelt = true;
    PROBLEM_SET(&counter->problem, "%s", fault);
}

static void open_preset(struct catalog *catalog, struct counter *counter)
{
    if (try_papi(catalog, counter)) {
        return;
    }
    if (catalog->presets) {
        reject("no such event", counter);
    } else {
        counter->problem = catalog->no_presets;
    }
}

/* PAPI knows native events too, but would report as 0 the kernel's own that are always 0. */
static void open_without_natives(struct catalog *catalog, struct counter *counter)
{
    bool needs_kernel =
        strcasestr(counter->name, "SWITCHES") || strcasestr(counter->name, "MIGRATIONS") ||
        strcasecmp(counter->name, "perf::CS") == 0 || strcasecmp(counter->name, "CS") == 0;
    if (needs_kernel || !try_papi(catalog, counter) || counter->backend != BACKEND_PAPI) {
        counter->problem = catalog->no_natives;
    }
}

static void open_native(struct catalog *catalog, pid_t pid, struct counter *counter)
{
    const struct natives *natives = catalog->natives;
    switch (natives_encode(natives, counter->name, catalog->kernel, &counter->code)) {
    case NATIVE_FOUND:
        open_directly(catalog, BACKEND_LIBPFM, pid, counter);
        return;
    case NATIVE_BAD_SUFFIX:
        reject("a unit mask or modifier is wrong or missing", counter);
        return;
    case NATIVE_NOT_FOUND:
        break;
    }
    if (try_papi(catalog, counter)) {
        return;
    }
    const char *model = natives_find_elsewhere(natives, counter->name);
    if (!model) {
        reject("no such event", counter);
        return;
    }
    PROBLEM_SET(&counter->problem,
                "it is an event of other CPUs (%s); `timem --list-events` shows this one's", model);
    blame_machine(catalog, true, counter);
}

void catalog_open(struct catalog *catalog, const char *name, pid_t pid, struct counter *counter)
{
    *counter = (struct counter){.name = name};
    size_t index = find_built_in(name);
    if (index < ARRAY_LENGTH(built_in)) {
        counter->code = (struct event_code){.type = PERF_TYPE_HARDWARE,
                                            .config = built_in[index].config,
                                            .user = true,
                                            .kernel = catalog->kernel};
        open_directly(catalog, BACKEND_PERF, pid, counter);
    } else if (strncmp(name, "PAPI_", strlen("PAPI_")) == 0) {
        open_preset(catalog, counter);
    } else if (catalog_natives(catalog)) {
        open_native(catalog, pid, counter);
    } else {
        open_without_natives(catalog, counter);
    }
}
