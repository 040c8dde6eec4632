#include "presets.h"

#include "timem/base/dynlib.h"
#include "timem/base/number.h"

#include <papi.h>
#include <stdlib.h>

#define CPU_COMPONENT 0

struct presets {
    DYNLIB_MEMBER(PAPI_library_init);
    DYNLIB_MEMBER(PAPI_strerror);
    DYNLIB_MEMBER(PAPI_get_component_info);
    DYNLIB_MEMBER(PAPI_event_name_to_code);
    DYNLIB_MEMBER(PAPI_get_event_info);
    DYNLIB_MEMBER(PAPI_get_event_component);
    DYNLIB_MEMBER(PAPI_query_event);
    DYNLIB_MEMBER(PAPI_create_eventset);
    DYNLIB_MEMBER(PAPI_assign_eventset_component);
    DYNLIB_MEMBER(PAPI_set_multiplex);
    DYNLIB_MEMBER(PAPI_set_opt);
    DYNLIB_MEMBER(PAPI_attach);
    DYNLIB_MEMBER(PAPI_add_event);
    DYNLIB_MEMBER(PAPI_start);
    DYNLIB_MEMBER(PAPI_read);
    DYNLIB_MEMBER(PAPI_stop);
    DYNLIB_MEMBER(PAPI_cleanup_eventset);
    DYNLIB_MEMBER(PAPI_destroy_eventset);

    const PAPI_component_info_t *cpu;
    bool kernel;
    int set;
};

static const struct dynlib_symbol symbols[] = {
    DYNLIB_SYMBOL(struct presets, PAPI_library_init),
    DYNLIB_SYMBOL(struct presets, PAPI_strerror),
    DYNLIB_SYMBOL(struct presets, PAPI_get_component_info),
    DYNLIB_SYMBOL(struct presets, PAPI_event_name_to_code),
    DYNLIB_SYMBOL(struct presets, PAPI_get_event_info),
    DYNLIB_SYMBOL(struct presets, PAPI_get_event_component),
    DYNLIB_SYMBOL(struct presets, PAPI_query_event),
    DYNLIB_SYMBOL(struct presets, PAPI_create_eventset),
    DYNLIB_SYMBOL(struct presets, PAPI_assign_eventset_component),
    DYNLIB_SYMBOL(struct presets, PAPI_set_multiplex),
    DYNLIB_SYMBOL(struct presets, PAPI_set_opt),
    DYNLIB_SYMBOL(struct presets, PAPI_attach),
    DYNLIB_SYMBOL(struct presets, PAPI_add_event),
    DYNLIB_SYMBOL(struct presets, PAPI_start),
    DYNLIB_SYMBOL(struct presets, PAPI_read),
    DYNLIB_SYMBOL(struct presets, PAPI_stop),
    DYNLIB_SYMBOL(struct presets, PAPI_cleanup_eventset),
    DYNLIB_SYMBOL(struct presets, PAPI_destroy_eventset),
};

static const char *error_text(const struct presets *presets, int status)
{
    const char *text = presets->PAPI_strerror(status);
    return text ? text : "unknown error";
}

/* NULL, or why it failed. */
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

struct presets *presets_load(bool kernel, struct problem *problem)
{
    struct presets *presets = calloc(1, sizeof *presets);
    const char *failure = presets ? initialize(presets) : "out of memory";
    if (failure) {
        PROBLEM_SET(problem, "presets need PAPI, which did not load (%s)", failure);
        free(presets);
        return NULL;
    }
    presets->kernel = kernel && (presets->cpu->available_domains & PAPI_DOM_KERNEL);
    presets->set = PAPI_NULL;
    return presets;
}

static void destroy_set(const struct presets *presets, int *set)
{
    if (*set != PAPI_NULL) {
        presets->PAPI_cleanup_eventset(*set);
        presets->PAPI_destroy_eventset(set);
        *set = PAPI_NULL;
    }
}

void presets_free(struct presets *presets)
{
    /* No PAPI_shutdown: it changes signal dispositions and timers that PAPI never used. */
    if (presets && presets->set != PAPI_NULL) {
        presets->PAPI_stop(presets->set, NULL);
        destroy_set(presets, &presets->set);
    }
    free(presets);
}

bool presets_count_kernel(const struct presets *presets)
{
    return presets->kernel;
}

bool presets_find(const struct presets *presets, const char *name, int *code)
{
    /* PAPI copies names into buffers of its own without checking their length. */
    char copy[PAPI_2MAX_STR_LEN];
    return (size_t)snprintf(copy, sizeof copy, "%s", name) < sizeof copy &&
           presets->PAPI_event_name_to_code(copy, code) == PAPI_OK;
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

/* The order matters, and so does every status: a set that failed to attach would count timem. */
static int configure_set(const struct presets *presets, int set, pid_t pid, bool multiplex)
{
    PAPI_option_t inherit = {.inherit = {.eventset = set, .inherit = PAPI_INHERIT_ALL}};
    PAPI_option_t domain = {
        .domain = {.eventset = set,
                   .domain = PAPI_DOM_USER | (presets->kernel ? PAPI_DOM_KERNEL : 0)}};
    int status = presets->PAPI_assign_eventset_component(set, CPU_COMPONENT);
    if (status == PAPI_OK && multiplex) {
        /* PAPI's own multiplexing, unlike the kernel's, would run on a timer signal. */
        status = presets->cpu->kernel_multiplex ? presets->PAPI_set_multiplex(set) : PAPI_ENOSUPP;
    }
    if (status == PAPI_OK) {
        status = presets->PAPI_set_opt(PAPI_INHERIT, &inherit);
    }
    if (status == PAPI_OK) {
        status = presets->PAPI_set_opt(PAPI_DOMAIN, &domain);
    }
    if (status == PAPI_OK && pid != 0) {
        status = presets->PAPI_attach(set, (unsigned long)pid);
    }
    return status;
}

static int create_set(const struct presets *presets, int *set, pid_t pid, const int *codes,
                      size_t count, bool multiplex)
{
    int status = presets->PAPI_create_eventset(set);
    if (status == PAPI_OK) {
        status = configure_set(presets, *set, pid, multiplex);
    }
    for (size_t i = 0; status == PAPI_OK && i < count; i++) {
        status = presets->PAPI_add_event(*set, codes[i]);
    }
    return status;
}

/* Only adding an event shows that it works. Trials are made on timem, because the kernel finds out
 * that counters are taken (by its watchdog, say) only for a task that is running. */
static int try_set(const struct presets *presets, const int *codes, size_t count, bool multiplex)
{
    int set = PAPI_NULL;
    int status = create_set(presets, &set, 0, codes, count, multiplex);
    destroy_set(presets, &set);
    return status;
}

bool presets_try(const struct presets *presets, int code, struct problem *problem)
{
    if (presets->PAPI_get_event_component(code) > CPU_COMPONENT) {
        PROBLEM_SET(problem, "this PAPI component cannot follow a job; only CPU events can");
        return false;
    }
    if (presets->cpu->disabled) {
        PROBLEM_SET(problem,
                    "PAPI cannot use this CPU (%.200s); use a newer PAPI, or native events from "
                    "`timem --list-events`",
                    presets->cpu->disabled_reason);
        return false;
    }
    int status = try_set(presets, &code, 1, true);
    if (status != PAPI_OK && presets->PAPI_query_event(code) != PAPI_OK) {
        PROBLEM_SET(problem,
                    "PAPI %d.%d has no such event for this CPU; `timem --list-events` shows what "
                    "can be counted",
                    PAPI_VERSION_MAJOR(PAPI_VERSION), PAPI_VERSION_MINOR(PAPI_VERSION));
    } else if (status != PAPI_OK) {
        PROBLEM_SET(problem,
                    "PAPI could not open it (%s); `timem --list-events` shows what can be counted",
                    error_text(presets, status));
    }
    return status == PAPI_OK;
}

bool presets_fit(const struct presets *presets, const int *codes, size_t count)
{
    return try_set(presets, codes, count, false) == PAPI_OK;
}

bool presets_start(struct presets *presets, pid_t pid, const int *codes, size_t count,
                   bool multiplex, struct problem *problem)
{
    int status = create_set(presets, &presets->set, pid, codes, count, multiplex);
    if (status == PAPI_OK) {
        status = presets->PAPI_start(presets->set);
    }
    if (status != PAPI_OK) {
        PROBLEM_SET(problem, "PAPI could not attach to the command (%s); try fewer events",
                    error_text(presets, status));
        destroy_set(presets, &presets->set);
    }
    return status == PAPI_OK;
}

bool presets_read(const struct presets *presets, long long *values)
{
    return presets->PAPI_read(presets->set, values) == PAPI_OK;
}
