#include "presets.h"

#include "timem/base/dynlib.h"
#include "timem/base/number.h"
#include "timem/base/text.h"

#include <papi.h>
#include <stdlib.h>
#include <string.h>

#define CPU_COMPONENT 0
#define HZ_PER_MHZ 1000000

_Static_assert(PAPI_MAX_INFO_TERMS <= TERMS_MAX, "a definition holds all of a preset's terms");

struct presets {
    DYNLIB_MEMBER(PAPI_library_init);
    DYNLIB_MEMBER(PAPI_strerror);
    DYNLIB_MEMBER(PAPI_get_component_info);
    DYNLIB_MEMBER(PAPI_get_hardware_info);
    DYNLIB_MEMBER(PAPI_event_name_to_code);
    DYNLIB_MEMBER(PAPI_get_event_info);
    DYNLIB_MEMBER(PAPI_get_event_component);

    const PAPI_component_info_t *cpu;
    PAPI_event_info_t defined;
};

static const struct dynlib_symbol symbols[] = {
    DYNLIB_SYMBOL(struct presets, PAPI_library_init),
    DYNLIB_SYMBOL(struct presets, PAPI_strerror),
    DYNLIB_SYMBOL(struct presets, PAPI_get_component_info),
    DYNLIB_SYMBOL(struct presets, PAPI_get_hardware_info),
    DYNLIB_SYMBOL(struct presets, PAPI_event_name_to_code),
    DYNLIB_SYMBOL(struct presets, PAPI_get_event_info),
    DYNLIB_SYMBOL(struct presets, PAPI_get_event_component),
};

static const char *error_text(const struct presets *presets, int status)
{
    const char *text = presets->PAPI_strerror(status);
    return text ? text : "unknown error";
}

/* Initializes PAPI. Returns NULL, or why it failed. */
static const char *initialize(struct presets *presets)
{
    const char *failure = dynlib_load(PAPI_LIBRARY, symbols, ARRAY_LENGTH(symbols), presets);
    if (failure) {
        return failure;
    }
    int status = presets->PAPI_library_init(PAPI_VER_CURRENT);
    if (status != PAPI_VER_CURRENT) {
        return status > 0 || status == PAPI_EINVAL ? "timem was built for another version of it"
                                                   : error_text(presets, status);
    }
    presets->cpu = presets->PAPI_get_component_info(CPU_COMPONENT);
    return presets->cpu ? NULL : "it has no CPU component";
}

struct presets *presets_load(struct problem *problem)
{
    struct presets *presets = calloc(1, sizeof *presets);
    const char *failure = presets ? initialize(presets) : "out of memory";
    if (failure) {
        PROBLEM_SET(problem, "presets need PAPI, which did not load (%s)", failure);
        free(presets);
        return NULL;
    }
    return presets;
}

void presets_free(struct presets *presets)
{
    /* No PAPI_shutdown: it changes signal dispositions and timers that PAPI never used. */
    free(presets);
}

void presets_each(const struct presets *presets, name_visitor *visit, void *context)
{
    PAPI_event_info_t info;
    for (int i = 0; i < PAPI_MAX_PRESET_EVENTS; i++) {
        if (presets->PAPI_get_event_info(PAPI_PRESET_MASK | i, &info) == PAPI_OK) {
            visit(context, info.symbol, info.long_descr);
        }
    }
}

static bool find(const struct presets *presets, const char *name, int *code)
{
    /* PAPI copies names into buffers of its own without checking their length. */
    char copy[PAPI_2MAX_STR_LEN];
    return (size_t)snprintf(copy, sizeof copy, "%s", name) < sizeof copy &&
           presets->PAPI_event_name_to_code(copy, code) == PAPI_OK;
}

static void add_series(struct text *postfix, unsigned first, unsigned end, char sign)
{
    text_printf(postfix, "N%u|", first);
    for (unsigned i = first + 1; i < end; i++) {
        text_printf(postfix, "N%u|%c|", i, sign);
    }
}

/* PAPI has turned infix into postfix already. A kind that we do not know adds nothing. */
static void add_formula(struct text *postfix, const PAPI_event_info_t *info)
{
    const char *kind = info->derived;
    if (strcmp(kind, "DERIVED_POSTFIX") == 0) {
        text_add(postfix, info->postfix);
    } else if (strcmp(kind, "NOT_DERIVED") == 0 || strcmp(kind, "DERIVED_CMPD") == 0) {
        text_add(postfix, "N0|");
    } else if (strcmp(kind, "DERIVED_ADD") == 0) {
        add_series(postfix, 0, info->count, '+');
    } else if (strcmp(kind, "DERIVED_SUB") == 0) {
        add_series(postfix, 0, info->count, '-');
    } else if (strcmp(kind, "DERIVED_PS") == 0 || strcmp(kind, "DERIVED_ADD_PS") == 0) {
        /* A rate per second, for which PAPI gives cycles as the first term. */
        add_series(postfix, 1, info->count, '+');
        text_add(postfix, "#|*|N0|/|");
    }
}

static bool make_formula(const struct presets *presets, struct formula *formula)
{
    const PAPI_hw_info_t *machine = presets->PAPI_get_hardware_info();
    if (machine && machine->cpu_max_mhz > 0) {
        formula->clock_hz = (uint64_t)machine->cpu_max_mhz * HZ_PER_MHZ;
    }
    struct text postfix = {0};
    add_formula(&postfix, &presets->defined);
    bool whole = !postfix.failed && (size_t)snprintf(formula->text, sizeof formula->text, "%s",
                                                     text_string(&postfix)) < sizeof formula->text;
    text_free(&postfix);
    return whole && formula_is_valid(formula, presets->defined.count);
}

bool presets_define(struct presets *presets, const char *name, struct definition *definition,
                    struct problem *problem)
{
    PAPI_event_info_t *info = &presets->defined;
    int code = 0;
    *definition = (struct definition){0};
    if (!find(presets, name, &code)) {
        return false;
    }
    if (presets->PAPI_get_event_component(code) > CPU_COMPONENT) {
        PROBLEM_SET(problem, "this PAPI component cannot follow a job; only CPU events can");
    } else if (presets->cpu->disabled) {
        PROBLEM_SET(problem,
                    "PAPI cannot use this CPU (%.200s); use a newer PAPI, or native events from "
                    "`timem --list-events`",
                    presets->cpu->disabled_reason);
    } else if (presets->PAPI_get_event_info(code, info) != PAPI_OK || info->count == 0) {
        PROBLEM_SET(problem,
                    "PAPI %d.%d has no such event for this CPU; `timem --list-events` shows what "
                    "can be counted",
                    PAPI_VERSION_MAJOR(PAPI_VERSION), PAPI_VERSION_MINOR(PAPI_VERSION));
    } else if (info->count > PAPI_MAX_INFO_TERMS || !make_formula(presets, &definition->formula)) {
        PROBLEM_SET(problem, "its formula (%.64s %.256s) cannot be worked out; count its parts",
                    info->derived, info->postfix);
    } else {
        for (; definition->count < info->count; definition->count++) {
            definition->names[definition->count] = info->name[definition->count];
        }
    }
    return true;
}
