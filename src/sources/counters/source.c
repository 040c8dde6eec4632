/* Hardware and software event counters for the whole job. */
#include "timem/sources/source.h"

#include "catalog.h"
#include "suggest.h"

#include <stdlib.h>
#include <string.h>

struct counters {
    struct catalog catalog;
    size_t papi_count;
    bool papi_multiplexed;
    unsigned seen[COUNTERS_MAX]; /* for each counter, a bit for each coverage of its readings */
    size_t count;
    struct counter each[];
};

static void close_source(void *state)
{
    struct counters *counters = state;
    for (size_t i = 0; i < counters->count; i++) {
        direct_close(&counters->each[i].direct);
    }
    catalog_free(&counters->catalog);
    free(counters);
}

static void add_suggestion(struct catalog *catalog, struct counter *counter)
{
    struct suggestion suggestion = {.typed = counter->name};
    catalog_each(catalog, suggestion_consider, &suggestion);
    struct problem fault = counter->problem;
    if (*suggestion.best) {
        PROBLEM_SET(&counter->problem, "%.100s; did you mean %s?", fault.text, suggestion.best);
    } else {
        PROBLEM_SET(&counter->problem, "%.100s; `timem --list-events` shows what can be counted",
                    fault.text);
    }
}

/* Names every misspelt event, so that one more try is enough. */
static int refuse_misspelt(struct counters *counters, const struct config *config)
{
    int error = 0;
    for (size_t i = 0; i < counters->count; i++) {
        struct counter *counter = &counters->each[i];
        if (counter->misspelt) {
            add_suggestion(&counters->catalog, counter);
            error = source_refuse(config, "cannot count '%.200s': %s", counter->name,
                                  counter->problem.text);
        }
    }
    return config->best_effort ? 0 : error;
}

/* Unless it multiplexes, PAPI keeps its counters to itself. So the events that are opened directly
 * must fit beside its own, or they would never get a turn. */
static bool papi_must_multiplex(const struct counters *counters)
{
    const struct presets *presets = counters->catalog.presets;
    int codes[COUNTERS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < counters->count; i++) {
        const struct counter *counter = &counters->each[i];
        if (counter->backend == BACKEND_PAPI) {
            codes[count++] = counter->papi_code;
        } else if (counter->backend != BACKEND_NONE && direct_needs_pmu(&counter->code) &&
                   presets_find(presets, counter->name, &codes[count]) &&
                   presets_fit(presets, &codes[count], 1)) {
            count++;
        }
    }
    return !presets_fit(presets, codes, count);
}

static void start_papi(struct counters *counters, pid_t pid)
{
    int codes[COUNTERS_MAX];
    for (size_t i = 0; i < counters->count; i++) {
        if (counters->each[i].backend == BACKEND_PAPI) {
            codes[counters->papi_count++] = counters->each[i].papi_code;
        }
    }
    if (counters->papi_count == 0) {
        return;
    }
    struct problem problem;
    counters->papi_multiplexed = papi_must_multiplex(counters);
    if (presets_start(counters->catalog.presets, pid, codes, counters->papi_count,
                      counters->papi_multiplexed, &problem)) {
        return;
    }
    counters->papi_count = 0;
    for (size_t i = 0; i < counters->count; i++) {
        if (counters->each[i].backend == BACKEND_PAPI) {
            counters->each[i].backend = BACKEND_NONE;
            counters->each[i].problem = problem;
        }
    }
}

/* One warning for each reason, with the events that share it. */
static void warn_of_uncounted(const struct counters *counters)
{
    bool named[COUNTERS_MAX] = {false};
    for (size_t i = 0; i < counters->count; i++) {
        const struct counter *first = &counters->each[i];
        if (first->backend != BACKEND_NONE || first->misspelt || named[i]) {
            continue;
        }
        struct text names = {0};
        for (size_t j = i; j < counters->count; j++) {
            const struct counter *other = &counters->each[j];
            if (other->backend == BACKEND_NONE &&
                strcmp(other->problem.text, first->problem.text) == 0) {
                text_printf(&names, "%s%.200s", j == i ? "" : ", ", other->name);
                named[j] = true;
            }
        }
        log_warning("cannot count %s: %s", text_string(&names), first->problem.text);
        text_free(&names);
    }
}

static bool all_counted(const struct counters *counters)
{
    for (size_t i = 0; i < counters->count; i++) {
        if (counters->each[i].backend == BACKEND_NONE) {
            log_info("no default counters: %s", counters->each[i].problem.text);
            return false;
        }
    }
    return true;
}

static struct pmus find_pmus_once(void)
{
    static struct pmus pmus;
    static bool is_found;
    if (!is_found) {
        pmus = direct_find_pmus();
        is_found = true;
    }
    return pmus;
}

static int open_source(struct source_context *context, void **state)
{
    const struct config *config = context->config;
    if (!context->is_held || !config->use_papi || config->event_count == 0) {
        return 0;
    }
    struct pmus pmus = find_pmus_once();
    if (!config->events_given && pmus.count == 0) {
        log_info("no default counters: %s", catalog_no_pmu);
        return 0;
    }
    struct counters *counters =
        calloc(1, sizeof *counters + config->event_count * sizeof *counters->each);
    if (!counters) {
        return source_refuse(config, "cannot count events: out of memory");
    }
    catalog_init(&counters->catalog, pmus);
    for (; counters->count < config->event_count; counters->count++) {
        catalog_open(&counters->catalog, config->events[counters->count], context->pid,
                     &counters->each[counters->count]);
    }
    int error = refuse_misspelt(counters, config);
    if (error || (!config->events_given && !all_counted(counters))) {
        close_source(counters);
        return error;
    }
    start_papi(counters, context->pid);
    warn_of_uncounted(counters);
    for (size_t i = 0; i < counters->count; i++) {
        struct column column = column_of_event(counters->each[i].name);
        layout_add(context->layout, &column);
    }
    *state = counters;
    return 0;
}

static const char *domain_name(const struct event_code *code)
{
    if (!code->kernel) {
        return "user";
    }
    return code->user ? "user+kernel" : "kernel";
}

static void describe(void *state, cJSON *header)
{
    static const char *const backends[] = {
        [BACKEND_PERF] = "perf", [BACKEND_LIBPFM] = "libpfm4", [BACKEND_PAPI] = "papi"};
    const struct counters *counters = state;
    cJSON *rows = json_set(header, "counters", cJSON_CreateArray());
    for (size_t i = 0; i < counters->count; i++) {
        const struct counter *counter = &counters->each[i];
        bool counted = counter->backend != BACKEND_NONE;
        cJSON *row = json_append(rows, cJSON_CreateObject());
        json_set(row, "name", json_text(counter->name));
        json_set(row, "backend", json_text(backends[counter->backend]));
        json_set(row, "domain", json_text(counted ? domain_name(&counter->code) : NULL));
    }
}

/* PAPI hides how long an event held a counter, and gives 0 for one that never did. */
static enum coverage take_papi_value(const struct counters *counters, long long reading,
                                     uint64_t *value)
{
    if (reading < 0 || (reading == 0 && counters->papi_multiplexed)) {
        *value = VALUE_UNKNOWN;
        return counters->papi_multiplexed ? COVERAGE_NONE : COVERAGE_UNREADABLE;
    }
    *value = (uint64_t)reading;
    if (counters->papi_multiplexed) {
        return COVERAGE_SCALED;
    }
    return counters->catalog.pmus.count > 1 ? COVERAGE_SOME_CORES : COVERAGE_FULL;
}

static void sample_counters(void *state, struct sample *sample)
{
    struct counters *counters = state;
    long long readings[COUNTERS_MAX];
    bool papi_read = counters->papi_count > 0 && presets_read(counters->catalog.presets, readings);
    const long long *next = readings;
    for (size_t i = 0; i < counters->count; i++) {
        const struct counter *counter = &counters->each[i];
        enum coverage coverage = COVERAGE_UNREADABLE;
        uint64_t *value = &sample->values[METRIC_COUNT + i];
        if (counter->backend == BACKEND_PAPI && papi_read) {
            coverage = take_papi_value(counters, *next++, value);
        } else if (counter->direct.fd_count > 0) {
            coverage = direct_read(&counter->direct, value);
        }
        counters->seen[i] |= 1U << coverage;
    }
}

static void summarize_counter(const struct counter *counter, unsigned seen, cJSON *summary)
{
    const char *name = counter->name;
    if (counter->backend == BACKEND_NONE) {
        summary_set_unavailable(summary, name, counter->problem.text);
        return;
    }
    if (seen & 1U << COVERAGE_NONE) {
        bool later = seen & ~(1U << COVERAGE_NONE);
        summary_set_unavailable(summary, name,
                                later ? "null in the samples before its first turn on a counter"
                                      : "it was not seen during a turn on the shared counters, or "
                                        "had none; ask for fewer events or run for longer");
    }
    if (seen & 1U << COVERAGE_UNREADABLE) {
        summary_set_unavailable(summary, name, "a reading failed, or came out negative");
    }
    if (seen & 1U << COVERAGE_SOME_CORES) {
        summary_set_lower_bound(summary, name,
                                "counted on only one of this CPU's kinds of core; bind the job to "
                                "that kind, or use generic perf:: events");
    }
    if (seen & 1U << COVERAGE_SCALED) {
        summary_set_estimate(summary, name,
                             "multiplexed: there were more events than free counters, so each was "
                             "counted for part of the time and scaled up");
    }
}

static void summarize(void *state, cJSON *summary)
{
    const struct counters *counters = state;
    for (size_t i = 0; i < counters->count; i++) {
        summarize_counter(&counters->each[i], counters->seen[i], summary);
    }
}

static bool needs_hold(const struct config *config)
{
    return config->use_papi && (config->events_given || find_pmus_once().count > 0);
}

const struct source counters_source = {
    .needs_hold = needs_hold,
    .open = open_source,
    .describe = describe,
    .sample = sample_counters,
    .summarize = summarize,
    .close = close_source,
};
