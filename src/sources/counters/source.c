/* Hardware and software event counters for the whole job. */
#include "timem/sources/source.h"

#include "catalog.h"
#include "suggest.h"

#include <stdlib.h>
#include <string.h>

/* Below this rate a group saves next to nothing, and would be slow to notice a shortage. */
#define GROUPING_HZ 100

struct counters {
    struct catalog catalog;
    unsigned seen[COUNTERS_MAX]; /* for each counter, a bit for each coverage of its readings */
    size_t count;
    struct counter each[];
};

static void close_source(void *state)
{
    struct counters *counters = state;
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

/* Refuses the run, naming every misspelt event so that one more try is enough. */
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
    catalog_init(&counters->catalog, pmus, context->pid);
    for (; counters->count < config->event_count; counters->count++) {
        catalog_open(&counters->catalog, config->events[counters->count],
                     &counters->each[counters->count]);
    }
    int error = refuse_misspelt(counters, config);
    if (error || (!config->events_given && !all_counted(counters))) {
        close_source(counters);
        return error;
    }
    if (!config->pid && config->use_sample && !config->auto_frequency &&
        config->sample_freq >= GROUPING_HZ && config->sample_delay <= 1.0 / GROUPING_HZ) {
        terms_group(&counters->catalog.terms);
    }
    warn_of_uncounted(counters);
    for (size_t i = 0; i < counters->count; i++) {
        struct column column = column_of_event(counters->each[i].name);
        layout_add(context->layout, &column);
    }
    *state = counters;
    return 0;
}

static const struct term *term_of(const struct counters *counters, const struct counter *counter,
                                  size_t index)
{
    return &counters->catalog.terms.each[counter->terms[index]];
}

static const char *domain_name(const struct counters *counters, const struct counter *counter)
{
    bool user = false;
    bool kernel = false;
    for (size_t i = 0; i < counter->term_count; i++) {
        user |= term_of(counters, counter, i)->code.user;
        kernel |= term_of(counters, counter, i)->code.kernel;
    }
    if (!kernel) {
        return "user";
    }
    return user ? "user+kernel" : "kernel";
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
        json_set(row, "domain", json_text(counted ? domain_name(counters, counter) : NULL));
    }
}

/* A derived event is as good as the worst of its terms. */
static struct event_total total_of(const struct counters *counters, const struct counter *counter)
{
    struct event_total total = term_of(counters, counter, 0)->total;
    if (counter->backend != BACKEND_PAPI) {
        return total;
    }
    uint64_t values[TERMS_MAX];
    for (size_t i = 0; i < counter->term_count; i++) {
        const struct event_total *part = &term_of(counters, counter, i)->total;
        values[i] = part->value;
        total.coverage = part->coverage > total.coverage ? part->coverage : total.coverage;
        total.share = part->share < total.share ? part->share : total.share;
    }
    if (total.coverage >= COVERAGE_NONE) {
        total.value = VALUE_UNKNOWN;
    } else if (!formula_evaluate(&counter->formula, values, counter->term_count, &total.value)) {
        return total_failed;
    }
    return total;
}

static void sample_counters(void *state, struct sample *sample)
{
    struct counters *counters = state;
    terms_read(&counters->catalog.terms);
    for (size_t i = 0; i < counters->count; i++) {
        if (counters->each[i].backend != BACKEND_NONE) {
            struct event_total total = total_of(counters, &counters->each[i]);
            sample->values[METRIC_COUNT + i] = total.value;
            counters->seen[i] |= 1U << total.coverage;
        }
    }
}

static void summarize_counter(const struct counters *counters, size_t index, cJSON *summary)
{
    const struct counter *counter = &counters->each[index];
    const unsigned seen = counters->seen[index];
    const char *name = counter->name;
    if (counter->backend == BACKEND_NONE) {
        summary_set_unavailable(summary, name, counter->problem.text);
        return;
    }
    if (seen & 1U << COVERAGE_NONE) {
        bool later = seen & ~(1U << COVERAGE_NONE);
        summary_set_unavailable(summary, name,
                                later ? "null in the samples before its first turn on a counter"
                                      : "it had no turn on the shared counters; ask for fewer "
                                        "events or run for longer");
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
        struct problem reason;
        PROBLEM_SET(&reason,
                    "multiplexed: there were more events than free counters, so it was counted for "
                    "%.3g%% of the time and scaled up",
                    100 * total_of(counters, counter).share);
        summary_set_estimate(summary, name, reason.text);
    }
}

static void summarize(void *state, cJSON *summary)
{
    const struct counters *counters = state;
    for (size_t i = 0; i < counters->count; i++) {
        summarize_counter(counters, i, summary);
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
