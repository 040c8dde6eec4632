#include "catalog.h"

#include "timem/base/number.h"
#include "timem/model/sample.h"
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

void catalog_init(struct catalog *catalog, struct pmus pmus, pid_t pid)
{
    *catalog = (struct catalog){.terms = {.pmus = pmus, .pid = pid}};
    catalog->perf_error = direct_probe(&catalog->kernel);
}

void catalog_free(struct catalog *catalog)
{
    terms_free(&catalog->terms);
    presets_free(catalog->presets);
    natives_free(catalog->natives);
}

/* Unsets the libraries' debugging variables. They are meant for the job, which is already forked
 * and keeps them. In timem they would make the libraries print, even on the job's stdout. */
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
        /* libpfm4 is loaded first, so that PAPI finds the right one. */
        const struct natives *natives = catalog_natives(catalog);
        catalog->presets = presets_load(&catalog->no_presets);
        if (natives) {
            natives_restart(natives);
        }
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

/* Replaces the counter's problem if the cause lies with the machine or the user's rights, not the
 * event. */
static void blame_machine(const struct catalog *catalog, bool needs_pmu, struct counter *counter)
{
    if (needs_pmu && catalog->terms.pmus.count == 0) {
        PROBLEM_SET(&counter->problem, "%s", catalog_no_pmu);
    } else if (catalog->perf_error) {
        PROBLEM_SET(&counter->problem, "%s", perf_explain(catalog->perf_error).text);
    }
}

static bool add_term(struct catalog *catalog, const struct event_code *code,
                     struct counter *counter)
{
    const char *remedy = catalog->kernel ? "drop the modifier"
                                         : "an administrator can allow that with `sysctl "
                                           "kernel.perf_event_paranoid=1`";
    if (direct_is_always_zero(code)) {
        PROBLEM_SET(&counter->problem, "it happens in kernel mode, which is not counted; %s",
                    remedy);
    } else if (code->kernel && !catalog->kernel) {
        PROBLEM_SET(&counter->problem, "this user may not count kernel mode; %s", remedy);
    } else {
        int index = terms_add(&catalog->terms, code);
        if (index >= 0) {
            counter->terms[counter->term_count++] = (size_t)index;
            return true;
        }
        PROBLEM_SET(&counter->problem, "%s", perf_explain(index).text);
    }
    blame_machine(catalog, direct_needs_pmu(code), counter);
    return false;
}

static bool add_defined_term(struct catalog *catalog, const char *name, struct counter *counter)
{
    struct event_code code;
    if (!catalog->natives) {
        counter->problem = catalog->no_natives;
    } else if (natives_encode(catalog->natives, name, catalog->kernel, &code) != NATIVE_FOUND) {
        PROBLEM_SET(&counter->problem,
                    "libpfm4 does not know its part %.200s; build timem with PAPI's own libpfm4",
                    name);
    } else {
        return add_term(catalog, &code, counter);
    }
    return false;
}

/* False if PAPI does not know the name. */
static bool try_papi(struct catalog *catalog, struct counter *counter)
{
    struct presets *presets = catalog_presets(catalog);
    struct definition definition;
    if (!presets || !presets_define(presets, counter->name, &definition, &counter->problem)) {
        return false;
    }
    if (definition.count == 0) {
        blame_machine(catalog, true, counter);
        return true;
    }
    size_t before = catalog->terms.count;
    for (size_t i = 0; i < definition.count; i++) {
        if (!add_defined_term(catalog, definition.names[i], counter)) {
            terms_truncate(&catalog->terms, before);
            counter->term_count = 0;
            return true;
        }
    }
    counter->formula = definition.formula;
    counter->backend = BACKEND_PAPI;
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

static void open_native(struct catalog *catalog, struct counter *counter)
{
    const struct natives *natives = catalog->natives;
    struct event_code code;
    switch (natives_encode(natives, counter->name, catalog->kernel, &code)) {
    case NATIVE_FOUND:
        counter->backend = add_term(catalog, &code, counter) ? BACKEND_LIBPFM : BACKEND_NONE;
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

static void open_code(struct catalog *catalog, uint32_t type, uint64_t config,
                      struct counter *counter)
{
    struct event_code code = {
        .type = type, .config = config, .user = true, .kernel = catalog->kernel};
    counter->backend = add_term(catalog, &code, counter) ? BACKEND_PERF : BACKEND_NONE;
}

void catalog_open_raw(struct catalog *catalog, const char *name, uint64_t config,
                      struct counter *counter)
{
    *counter = (struct counter){.name = name};
    open_code(catalog, PERF_TYPE_RAW, config, counter);
}

void catalog_open(struct catalog *catalog, const char *name, struct counter *counter)
{
    *counter = (struct counter){.name = name};
    size_t index = find_built_in(name);
    if (index < ARRAY_LENGTH(built_in)) {
        open_code(catalog, PERF_TYPE_HARDWARE, built_in[index].config, counter);
    } else if (strncmp(name, "PAPI_", strlen("PAPI_")) == 0) {
        open_preset(catalog, counter);
    } else if (catalog_natives(catalog)) {
        open_native(catalog, counter);
    } else {
        counter->problem = catalog->no_natives;
    }
}

void event_total_include(struct event_total *total, const struct event_total *part)
{
    total->coverage = part->coverage > total->coverage ? part->coverage : total->coverage;
    total->share = part->share < total->share ? part->share : total->share;
}

struct event_total catalog_total(const struct catalog *catalog, const struct counter *counter)
{
    if (counter->backend == BACKEND_NONE) {
        return total_failed;
    }
    struct event_total total = catalog->terms.each[counter->terms[0]].total;
    if (counter->backend != BACKEND_PAPI) {
        return total;
    }
    uint64_t values[TERMS_MAX];
    for (size_t i = 0; i < counter->term_count; i++) {
        const struct event_total *part = &catalog->terms.each[counter->terms[i]].total;
        values[i] = part->value;
        event_total_include(&total, part);
    }
    if (total.coverage >= COVERAGE_NONE) {
        total.value = VALUE_UNKNOWN;
    } else if (!formula_evaluate(&counter->formula, values, counter->term_count, &total.value)) {
        return total_failed;
    }
    return total;
}
