/* Hardware and software event counters for the whole job. */
#include "timem/sources/source.h"

#include "sets.h"
#include "suggest.h"

#include <stdlib.h>
#include <string.h>

/* Below this rate a group saves next to nothing, and would be slow to notice a shortage. */
#define GROUPING_HZ 100

struct counters {
    struct catalog catalog;
    unsigned seen[COUNTERS_MAX]; /* for each counter, a bit for each coverage of its readings */
    struct sets sets;
    size_t set_places[SET_COLUMNS]; /* in a sample; 0 for a column that is left out */
    unsigned set_seen[SET_COLUMNS];
    const char *withheld[SET_COLUMNS]; /* why a sample was, or NULL */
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

/* One warning for each reason, with the events and the sets that share it. */
static void warn_of_uncounted(const struct counters *counters, unsigned sets)
{
    struct {
        const char *name;
        const char *problem;
    } faults[COUNTERS_MAX + SET_COLUMNS];
    size_t count = 0;
    for (const struct counter *each = counters->each; each < counters->each + counters->count;
         each++) {
        faults[count].name = each->name;
        faults[count].problem = each->problem.text;
        count += each->backend == BACKEND_NONE && !each->misspelt;
    }
    for (unsigned set = 1; set <= sets; set <<= 1) {
        faults[count].name = event_set_name(set);
        faults[count].problem = set & sets ? sets_problem(&counters->sets, set) : NULL;
        count += faults[count].problem != NULL;
    }
    for (size_t i = 0; i < count; i++) {
        const char *problem = faults[i].problem;
        struct text names = {0};
        for (size_t j = i; problem && j < count; j++) {
            if (faults[j].problem && strcmp(faults[j].problem, problem) == 0) {
                text_printf(&names, "%s%.200s", j == i ? "" : ", ", faults[j].name);
                faults[j].problem = NULL;
            }
        }
        if (problem) {
            log_warning("cannot count %s: %s", text_string(&names), problem);
        }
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

/* A set that -e names has all its columns, if only as nulls. --why adds just those that count, and
 * only on a CPU that has a row, since PAPI is slow to load. */
static void open_sets(struct counters *counters, struct source_context *context)
{
    const struct config *config = context->config;
    const struct cpu_row *row = cpu_row_of_this_machine();
    unsigned optional = row->events && config->optional.event_sets ? SET_ALL : 0;
    sets_open(&counters->sets, &counters->catalog, row, config->event_sets | optional);
    for (enum set_column column = 0; column < SET_COLUMNS; column++) {
        if (counters->sets.results[column].is_open ||
            (event_sets_of(column) & config->event_sets)) {
            counters->set_places[column] = layout_add(context->layout, &set_columns[column]);
        }
    }
}

static int open_source(struct source_context *context, void **state)
{
    const struct config *config = context->config;
    if (!context->is_held || !config->use_papi || config->event_count == 0) {
        return 0;
    }
    struct pmus pmus = find_pmus_once();
    if (!config->events_given && !config->event_sets && pmus.count == 0) {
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
    if (!config->events_given && !all_counted(counters)) {
        terms_truncate(&counters->catalog.terms, 0);
        counters->count = 0;
    }
    if (error || (counters->count == 0 && !config->event_sets)) {
        close_source(counters);
        return error;
    }
    for (size_t i = 0; i < counters->count; i++) {
        struct column column = column_of_event(counters->each[i].name);
        layout_add(context->layout, &column);
    }
    if (config->event_sets || config->optional.event_sets) {
        open_sets(counters, context);
    }
    if (!config->pid && config->use_sample && !config->auto_frequency &&
        config->sample_freq >= GROUPING_HZ && config->sample_delay <= 1.0 / GROUPING_HZ) {
        terms_group(&counters->catalog.terms);
    }
    warn_of_uncounted(counters, config->event_sets);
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
    if (counters->sets.results[SET_CYCLES].is_open) {
        json_set(header, "event_sets_cpu", json_text(counters->sets.row->name));
    }
}

static void sample_counters(void *state, struct sample *sample)
{
    struct counters *counters = state;
    terms_read(&counters->catalog.terms);
    for (size_t i = 0; i < counters->count; i++) {
        if (counters->each[i].backend != BACKEND_NONE) {
            struct event_total total = catalog_total(&counters->catalog, &counters->each[i]);
            sample->values[METRIC_COUNT + i] = total.value;
            counters->seen[i] |= 1U << total.coverage;
        }
    }
    if (counters->sets.event_count > 0) {
        sets_evaluate(&counters->sets, &counters->catalog);
    }
    for (enum set_column column = 0; column < SET_COLUMNS; column++) {
        const struct set_result *result = &counters->sets.results[column];
        if (result->is_open) {
            sample->values[counters->set_places[column]] = result->total.value;
            counters->set_seen[column] |= 1U << result->total.coverage;
        }
        if (result->impossible) {
            counters->withheld[column] = result->impossible;
        }
    }
}

/* `seen` has a bit for each coverage of the readings; `share` is that of the last. */
static void summarize_coverage(cJSON *summary, const char *name, unsigned seen, double share)
{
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
                    100 * share);
        summary_set_estimate(summary, name, reason.text);
    }
}

static void summarize_set_column(const struct counters *counters, enum set_column column,
                                 cJSON *summary)
{
    const struct set_result *result = &counters->sets.results[column];
    const char *name = set_columns[column].name;
    if (!result->is_open) {
        summary_set_unavailable(summary, name, result->problem.text);
        return;
    }
    if (counters->withheld[column]) {
        struct problem reason;
        PROBLEM_SET(&reason, "withheld%s, since %s; `timem --check` tests the counters",
                    result->impossible ? "" : " in some samples", counters->withheld[column]);
        summary_set_unavailable(summary, name, reason.text);
    }
    if (result->impossible) {
        json_set(json_get(summary, "totals"), name, cJSON_CreateNull());
        return;
    }
    struct recipe recipe = cpu_row_recipe(counters->sets.row, column);
    if (recipe.certainty == CERTAINTY_LOWER_BOUND) {
        summary_set_lower_bound(summary, name, recipe.reason);
    } else if (recipe.certainty == CERTAINTY_ESTIMATE) {
        summary_set_estimate(summary, name, recipe.reason);
    }
    summarize_coverage(summary, name, counters->set_seen[column], result->total.share);
}

static void summarize(void *state, cJSON *summary)
{
    const struct counters *counters = state;
    for (size_t i = 0; i < counters->count; i++) {
        const struct counter *counter = &counters->each[i];
        if (counter->backend == BACKEND_NONE) {
            summary_set_unavailable(summary, counter->name, counter->problem.text);
        } else {
            summarize_coverage(summary, counter->name, counters->seen[i],
                               catalog_total(&counters->catalog, counter).share);
        }
    }
    for (enum set_column column = 0; column < SET_COLUMNS; column++) {
        if (counters->set_places[column]) {
            summarize_set_column(counters, column, summary);
        }
    }
}

static bool needs_hold(const struct config *config)
{
    return config->use_papi &&
           (config->events_given || config->event_sets || find_pmus_once().count > 0);
}

const struct source counters_source = {
    .columns = set_columns,
    .column_count = SET_COLUMNS,
    .needs_hold = needs_hold,
    .open = open_source,
    .describe = describe,
    .sample = sample_counters,
    .summarize = summarize,
    .close = close_source,
};
