#include "natives.h"

#include "timem/base/dynlib.h"
#include "timem/base/number.h"

#include <perfmon/pfmlib_perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define NAME_SIZE 512

struct natives {
    DYNLIB_MEMBER(pfm_initialize);
    DYNLIB_MEMBER(pfm_strerror);
    DYNLIB_MEMBER(pfm_get_os_event_encoding);
    DYNLIB_MEMBER(pfm_get_pmu_info);
    DYNLIB_MEMBER(pfm_get_event_next);
    DYNLIB_MEMBER(pfm_get_event_info);
    DYNLIB_MEMBER(pfm_get_event_attr_info);
};

static const struct dynlib_symbol symbols[] = {
    DYNLIB_SYMBOL(struct natives, pfm_initialize),
    DYNLIB_SYMBOL(struct natives, pfm_strerror),
    DYNLIB_SYMBOL(struct natives, pfm_get_os_event_encoding),
    DYNLIB_SYMBOL(struct natives, pfm_get_pmu_info),
    DYNLIB_SYMBOL(struct natives, pfm_get_event_next),
    DYNLIB_SYMBOL(struct natives, pfm_get_event_info),
    DYNLIB_SYMBOL(struct natives, pfm_get_event_attr_info),
};

/* A process has one libpfm4, and a PAPI from elsewhere was made for its own. Unless configure chose
 * the file, that PAPI therefore goes first, and brings the one that it is linked to. */
static void let_papi_choose(void)
{
#ifdef PAPI_LIBRARY
    if (*PAPI_LIBRARY == '/' && *PFM_LIBRARY != '/') {
        dynlib_load(PAPI_LIBRARY, NULL, 0, NULL);
    }
#endif
}

struct natives *natives_load(struct problem *problem)
{
    let_papi_choose();
    struct natives *natives = calloc(1, sizeof *natives);
    const char *failure = "out of memory";
    if (natives) {
        failure = dynlib_load(PFM_LIBRARY, symbols, ARRAY_LENGTH(symbols), natives);
    }
    if (natives && !failure) {
        int status = natives->pfm_initialize();
        if (status == PFM_SUCCESS) {
            return natives;
        }
        failure = natives->pfm_strerror(status);
    }
    PROBLEM_SET(problem, "native events and presets need libpfm4, which did not load (%s)",
                failure);
    free(natives);
    return NULL;
}

void natives_restart(const struct natives *natives)
{
    natives->pfm_initialize();
}

void natives_free(struct natives *natives)
{
    /* No pfm_terminate: PAPI may be using the same copy of the library. */
    free(natives);
}

enum native_match natives_encode(const struct natives *natives, const char *name, bool kernel,
                                 struct event_code *code)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t request = {.attr = &attr, .size = sizeof request};
    int status = natives->pfm_get_os_event_encoding(name, PFM_PLM3 | (kernel ? PFM_PLM0 : 0),
                                                    PFM_OS_PERF_EVENT, &request);
    if (status == PFM_ERR_NOTFOUND || status == PFM_ERR_INVAL || status == PFM_ERR_NOTSUPP) {
        return NATIVE_NOT_FOUND;
    }
    if (status != PFM_SUCCESS) {
        return NATIVE_BAD_SUFFIX;
    }
    *code = (struct event_code){
        .type = attr.type,
        .config = attr.config,
        .config1 = attr.config1,
        .config2 = attr.config2,
        .user = !attr.exclude_user,
        .kernel = !attr.exclude_kernel,
    };
    return NATIVE_FOUND;
}

/* Moves `pmu`, which starts zeroed, to the next one that the library knows. The library may know
 * more of them than the header that timem was built with. */
static bool next_pmu(const struct natives *natives, pfm_pmu_info_t *pmu)
{
    for (unsigned id = (unsigned)pmu->pmu + 1;; id++) {
        *pmu = (pfm_pmu_info_t){.size = sizeof *pmu};
        int status = natives->pfm_get_pmu_info((pfm_pmu_t)id, pmu);
        if (status != PFM_ERR_NOTSUPP) {
            return status == PFM_SUCCESS;
        }
    }
}

static bool describe_event(const struct natives *natives, int index, pfm_event_info_t *event)
{
    *event = (pfm_event_info_t){.size = sizeof *event};
    return natives->pfm_get_event_info(index, PFM_OS_NONE, event) == PFM_SUCCESS;
}

static bool is_word(const char *word, const char *start, size_t length)
{
    return strlen(word) == length && strncasecmp(word, start, length) == 0;
}

const char *natives_find_elsewhere(const struct natives *natives, const char *name)
{
    const char *separator = strstr(name, "::");
    const char *base = separator ? separator + 2 : name;
    for (pfm_pmu_info_t pmu = {0}; next_pmu(natives, &pmu);) {
        if (pmu.is_present || (separator && !is_word(pmu.name, name, (size_t)(separator - name)))) {
            continue;
        }
        for (int at = pmu.first_event; at >= 0; at = natives->pfm_get_event_next(at)) {
            pfm_event_info_t event;
            if (describe_event(natives, at, &event) &&
                is_word(event.name, base, strcspn(base, ":."))) {
                return pmu.desc;
            }
        }
    }
    return NULL;
}

/* libpfm4 describes software events only by their own names, so timem supplies the words. */
static const char *describe_software(const char *description)
{
    static const char *const better[][2] = {
        {"PERF_COUNT_SW_CPU_CLOCK", "Nanoseconds on a CPU, by the CPU's clock"},
        {"PERF_COUNT_SW_TASK_CLOCK", "Nanoseconds on a CPU, by the task's clock"},
        {"PERF_COUNT_SW_PAGE_FAULTS", "Page faults"},
        {"PERF_COUNT_SW_PAGE_FAULTS_MIN", "Page faults served from memory"},
        {"PERF_COUNT_SW_PAGE_FAULTS_MAJ", "Page faults that needed storage"},
        {"PERF_COUNT_SW_CONTEXT_SWITCHES", "Context switches"},
        {"PERF_COUNT_SW_CGROUP_SWITCHES", "Context switches between cgroups"},
        {"PERF_COUNT_SW_CPU_MIGRATIONS", "Moves to another CPU"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(better); i++) {
        if (strcmp(description, better[i][0]) == 0) {
            return better[i][1];
        }
    }
    return description;
}

static void visit_event(const struct natives *natives, const char *pmu,
                        const pfm_event_info_t *event, name_visitor *visit, void *context)
{
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s::%s", pmu, event->name);
    if (natives_encode(natives, name, false, &(struct event_code){0}) == NATIVE_FOUND) {
        visit(context, name, describe_software(event->desc));
    }
    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (natives->pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
            mask.type == PFM_ATTR_UMASK) {
            snprintf(name, sizeof name, "%s::%s:%s", pmu, event->name, mask.name);
            visit(context, name, mask.desc);
        }
    }
}

void natives_each(const struct natives *natives, name_visitor *visit, void *context)
{
    for (pfm_pmu_info_t pmu = {0}; next_pmu(natives, &pmu);) {
        if (!pmu.is_present || pmu.type == PFM_PMU_TYPE_UNCORE) {
            continue;
        }
        for (int at = pmu.first_event; at >= 0; at = natives->pfm_get_event_next(at)) {
            pfm_event_info_t event;
            /* There are thousands of tracepoints, and trying one takes tens of milliseconds. */
            if (describe_event(natives, at, &event) && event.desc &&
                strcmp(event.desc, "tracepoint") != 0) {
                visit_event(natives, pmu.name, &event, visit, context);
            }
        }
    }
}
