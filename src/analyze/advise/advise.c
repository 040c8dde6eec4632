/* The `advise` command: a request for each name, as a table, as an engine's configuration or as
 * JSON. */
#include "../common/load.h"
#include "engines.h"

#include "timem/base/array.h"
#include "timem/base/wording.h"
#include "timem/report/render.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define OUTLIERS_SHOWN 5
#define SAVING_SHOWN 0.05

static const struct {
    const char *key;
    const char *words; /* follow a count of runs */
} omissions[OMISSION_COUNT] = {
    [OMITTED_FAILED_AT_ONCE] = {"failed_at_once", "that failed at once"},
    [OMITTED_STALLED] = {"stalled", "that stalled"},
    [OMITTED_UNMEASURED] = {"unmeasured", "whose work timem did not see whole"},
    [OMITTED_UNSIZED] = {"without_input_size", "without an input size"}};

struct advice {
    const struct report_request *request;
    const struct engine *engine; /* or NULL */
    struct forecast *forecasts;
    size_t count;
    size_t copies;
};

static void print_run(struct text *out, const struct past_run *run)
{
    if (!job_identity_print_task(out, &run->run->job)) {
        text_add(out, run->run->path);
    }
}

static void print_trends(struct text *out, const struct forecast *forecast)
{
    static const char *const verbs[] = {[TREND_FLAT] = "not followed the input (not scaled)",
                                        [TREND_LINE] = "followed the input",
                                        [TREND_POWER] = "grown faster than the input"};
    const struct trend *memory = &forecast->trends[RESOURCE_MEMORY];
    const struct trend *time = &forecast->trends[RESOURCE_TIME];
    struct human largest = human_bytes(time->to_bytes);
    if (time->kind == TREND_UNKNOWN) {
        text_printf(out, "Every input was about %s, so how it grows is not known%s.\n",
                    largest.text, forecast->reach > 1 ? ": this assumes in proportion" : "");
    } else if (time->kind == memory->kind) {
        text_printf(out, "Time and memory have %s.\n", verbs[time->kind]);
    } else {
        text_printf(out, "Time has %s. Memory has %s.\n", verbs[time->kind], verbs[memory->kind]);
    }
    if (forecast->reach > FORECAST_FAR_REACH) {
        text_printf(out,
                    "This input is %.0f times the largest seen (%s), so the request is a guess.\n",
                    forecast->reach, largest.text);
    }
}

/* A line for each thing that the request alone does not tell. */
static void print_notes(struct text *out, const struct advice *advice,
                        const struct forecast *forecast)
{
    if (forecast->is_scaled) {
        print_trends(out, forecast);
    } else if (advice->request->input_bytes != VALUE_UNKNOWN && forecast->runs > 0) {
        text_add(out, "Not scaled: no finished run was recorded with timem --input-size.\n");
    }
    if (forecast->cut_short > 0) {
        text_printf(out, "%zu run%s did not finish%s.\n", forecast->cut_short,
                    plural(forecast->cut_short),
                    forecast->is_lower_bound ? ", so this is the least to try"
                                             : ", and got no further than the others");
    }
    if (forecast->needs.memory.heap.is_full && forecast->needs.memory.heap.percent == 0) {
        text_add(out, "A run filled its heap, which more memory does not enlarge: also set ");
        heap_print_option(out, &forecast->needs.memory.heap);
        text_add(out, ".\n");
    }
    const char *separator = "Left out:";
    for (size_t i = 0; i < OMISSION_COUNT; i++) {
        if (forecast->omitted[i] > 0) {
            text_printf(out, "%s %zu run%s %s", separator, forecast->omitted[i],
                        plural(forecast->omitted[i]), omissions[i].words);
            separator = ",";
        }
    }
    text_add(out, *separator == ',' ? ".\n" : "");
}

static void print_saving(struct text *out, double share, const char *what)
{
    if (share >= SAVING_SHOWN) {
        text_printf(out, "%s%.0f%% %s", out->length ? ", " : "", floor(100 * share), what);
    } else if (share <= -SAVING_SHOWN) {
        text_printf(out, "%sneeds %.1fx %s", out->length ? ", " : "", 1 - share, what);
    }
}

static void print_savings(struct text *out, const struct forecast *forecast)
{
    print_saving(out, forecast->saved_memory, "memory");
    print_saving(out, forecast->saved_cpus, "CPUs");
    if (out->length == 0 && !(isnan(forecast->saved_memory) && isnan(forecast->saved_cpus))) {
        text_add(out, "nothing");
    }
}

/* Ends a row with the request. Each further line of it gets a row of its own. */
static void add_request_cell(struct table *table, const struct request *request)
{
    struct text words = {0};
    request_print(&words, request);
    char *rest = words.data;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        for (size_t i = 1; line != words.data && i < table->column_count; i++) {
            table_cell(table, "%s", "");
        }
        table_cell(table, "%s", line);
    }
    table_end_row(table);
    text_free(&words);
}

static void add_rows(struct table *table, const struct forecast *forecast, bool all)
{
    struct text cell = {0};
    print_savings(&cell, forecast);
    table_cell(table, "%s", forecast->name);
    table_cell(table, "%zu", forecast->runs);
    table_cell(table, isnan(forecast->risk) ? "unknown" : "%.0f%%", 100 * forecast->risk);
    table_cell(table, "%s", text_string(&cell));
    if (forecast->runs == 0) {
        table_cell(table, "none");
    } else {
        add_request_cell(table, &forecast->request);
    }
    for (size_t i = 0; i < forecast->outlier_count; i++) {
        if (i >= OUTLIERS_SHOWN && !all) {
            table->omitted++;
            continue;
        }
        text_truncate(&cell, 0);
        print_run(&cell, forecast->outliers[i].run);
        table_cell(table, "  except %s", text_string(&cell));
        for (size_t column = 2; column < table->column_count; column++) {
            table_cell(table, "%s", "");
        }
        add_request_cell(table, &forecast->outliers[i].request);
    }
    text_free(&cell);
}

static void print_table(struct text *out, const struct advice *advice)
{
    struct document document = {0};
    struct table table = {0};
    bool has_grants = false;
    bool shared_jobs = false;
    for (size_t i = 0; i < advice->count; i++) {
        shared_jobs |= advice->forecasts[i].shared_jobs;
        has_grants |=
            !isnan(advice->forecasts[i].saved_memory) || !isnan(advice->forecasts[i].saved_cpus);
    }
    table_column(&table, "Name", ALIGN_LEFT);
    table_column(&table, "Runs", ALIGN_RIGHT);
    table_column(&table, "Risk", ALIGN_RIGHT);
    table_column(&table, has_grants ? "Saves" : "", ALIGN_LEFT);
    table_column(&table, "Request", ALIGN_LEFT);
    for (size_t i = 0; i < advice->count; i++) {
        add_rows(&table, &advice->forecasts[i], advice->request->all);
    }
    document_start_part(&document, PART_TABLES);
    document_table(&document, &table);
    document_start_part(&document, PART_NOTES);
    struct text notes = {0};
    for (size_t i = 0; i < advice->count; i++) {
        print_notes(&notes, advice, &advice->forecasts[i]);
        for (char *at = notes.data; at && (at = strchr(at, '\n'));) {
            *at = ' ';
        }
        if (notes.length > 0) {
            document_line(&document, NULL, "%s: %.*s", advice->forecasts[i].name,
                          (int)notes.length - 1, notes.data);
        }
        text_truncate(&notes, 0);
    }
    if (shared_jobs) {
        document_line(
            &document, NULL,
            "Some runs were commands in a larger job. A request is for one of them alone.");
    }
    if (advice->copies > 0) {
        document_line(&document, NULL, "Left out: %zu %s of other recordings.", advice->copies,
                      advice->copies == 1 ? "copy" : "copies");
    }
    document_line(&document, NULL,
                  "Risk: how often a later run needed more, in tests on real workflows.");
    render_text(out, &document,
                &(struct text_style){.all = advice->request->all, .option_name = "--all"});
    text_free(&notes);
    document_clear(&document);
}

static void print_comments(struct text *out, const struct advice *advice,
                           const struct forecast *forecast)
{
    struct text notes = {0};
    struct text savings = {0};
    print_savings(&savings, forecast);
    text_add_printable(&notes, forecast->name);
    text_printf(&notes, ": %zu run%s", forecast->runs, plural(forecast->runs));
    if (!isnan(forecast->risk)) {
        text_printf(&notes, "; risk %.0f%%", 100 * forecast->risk);
    }
    text_printf(&notes, "%s%s.\n", savings.length ? "; saves: " : "", text_string(&savings));
    if (forecast->outlier_count > 0) {
        text_printf(&notes,
                    "%zu needed far more, and would get it on a retry:", forecast->outlier_count);
        for (size_t i = 0; i < u64_min(forecast->outlier_count, OUTLIERS_SHOWN); i++) {
            text_truncate(&savings, 0);
            print_run(&savings, forecast->outliers[i].run);
            text_add(&notes, " ");
            text_add_printable(&notes, text_string(&savings));
        }
        text_add(&notes, "\n");
    }
    print_notes(&notes, advice, forecast);
    char *rest = notes.data;
    for (const char *line; (line = strsep(&rest, "\n")) && *line;) {
        text_printf(out, "%s %s\n", advice->engine->comment, line);
    }
    text_free(&notes);
    text_free(&savings);
}

static bool has_configuration(const struct forecast *forecast)
{
    return forecast->request.memory_bytes > 0 && forecast->request.time_s > 0;
}

static void print_configuration(struct text *out, const struct advice *advice)
{
    text_add(out, advice->engine->head);
    for (size_t i = 0; i < advice->count; i++) {
        print_comments(out, advice, &advice->forecasts[i]);
        if (has_configuration(&advice->forecasts[i])) {
            advice->engine->print_step(out, &advice->forecasts[i]);
        }
    }
    text_add(out, advice->engine->foot);
}

static cJSON *create_outlier(const struct outlier *outlier)
{
    const struct job_run *run = outlier->run->run;
    cJSON *entry = request_create_advice(&outlier->request, outlier->run->needs);
    json_set(entry, "file", json_text(run->path));
    json_set(entry, "array_id", json_text(run->job.array_id));
    json_set(entry, "array_task", json_text(run->job.array_task));
    return entry;
}

static cJSON *create_scaling(const struct forecast *forecast)
{
    static const char *const kinds[] = {[TREND_FLAT] = "flat",
                                        [TREND_LINE] = "line",
                                        [TREND_POWER] = "power",
                                        [TREND_UNKNOWN] = "unknown"};
    cJSON *scaling = cJSON_CreateObject();
    json_set(scaling, "memory", json_text(kinds[forecast->trends[RESOURCE_MEMORY].kind]));
    json_set(scaling, "time", json_text(kinds[forecast->trends[RESOURCE_TIME].kind]));
    json_set(scaling, "reach", json_real(forecast->reach));
    return scaling;
}

static cJSON *create_entry(const void *list, size_t index)
{
    const struct advice *advice = list;
    const struct forecast *forecast = &advice->forecasts[index];
    cJSON *entry = request_create_advice(&forecast->request, &forecast->needs);
    if (advice->engine || forecast->runs == 0) {
        struct text words = {0};
        if (advice->engine && has_configuration(forecast)) {
            advice->engine->print_step(&words, forecast);
        }
        json_set(entry, "request", json_text(words.data));
        text_free(&words);
    }
    json_set(entry, "name", json_text(forecast->name));
    json_set(entry, "runs", json_u64(forecast->runs));
    json_set(entry, "unfinished", json_u64(forecast->cut_short));
    json_set(entry, "risk", json_real(forecast->risk));
    json_set(entry, "saved_memory", json_real(forecast->saved_memory));
    json_set(entry, "saved_cpus", json_real(forecast->saved_cpus));
    json_set(entry, "scaling", forecast->is_scaled ? create_scaling(forecast) : cJSON_CreateNull());
    cJSON *left_out = json_object_at(entry, "left_out");
    for (size_t i = 0; i < OMISSION_COUNT; i++) {
        json_set(left_out, omissions[i].key, json_u64(forecast->omitted[i]));
    }
    cJSON *outliers = json_set(entry, "outliers", cJSON_CreateArray());
    for (size_t i = 0; i < forecast->outlier_count; i++) {
        json_append(outliers, create_outlier(&forecast->outliers[i]));
    }
    return entry;
}

static void print_json(struct text *out, const struct advice *advice, const cJSON *unreadable)
{
    struct document document = {0};
    document_add(&document, BLOCK_DATA, "requests")->items =
        (struct block_items){create_entry, advice, advice->count};
    document_data(&document, "copies", json_u64(advice->copies));
    document_data(&document, "unreadable", cJSON_Duplicate(unreadable, true));
    render_json(out, &document, NULL, NULL);
    document_clear(&document);
}

enum report_status report_advise(const struct report_request *request)
{
    struct loaded loaded;
    struct past_runs runs = {0};
    struct advice advice = {.request = request, .engine = engine_get(request->engine)};
    load_inputs(&loaded, request);
    past_runs_of_set(&runs, &loaded.set);
    for (size_t i = 0; i < loaded.set.count; i++) {
        advice.copies += run_is_left_out(loaded.set.runs[i]);
    }
    size_t capacity = 0;
    struct forecast_question question = {request->input_bytes, advice.engine != NULL};
    for (struct namesakes group = {0}; past_runs_next(&runs, past_run_compare_names, &group);) {
        ARRAY_RESERVE(advice.forecasts, capacity, advice.count + 1);
        advice.forecasts[advice.count++] = forecast_create(group, question);
    }

    struct text out = {0};
    if (advice.count > 0 && request->json) {
        print_json(&out, &advice, loaded.unreadable);
    } else if (advice.count > 0) {
        (advice.engine ? print_configuration : print_table)(&out, &advice);
    }
    bool ok = advice.count > 0 && report_write(request, &out);
    size_t unreadable = (size_t)cJSON_GetArraySize(loaded.unreadable);
    for (size_t i = 0; i < advice.count; i++) {
        forecast_free(&advice.forecasts[i]);
    }
    free(advice.forecasts);
    text_free(&out);
    past_runs_free(&runs);
    load_free(&loaded);
    return report_conclude(request, ok ? REPORT_OK : REPORT_TROUBLE, unreadable);
}
