#include "timem/model/records.h"

#include <string.h>
#include <sys/wait.h>

cJSON *header_create(const struct layout *layout)
{
    cJSON *header = cJSON_CreateObject();
    json_set(header, "type", json_text("header"));
    json_set(header, "format_version", json_u64(FORMAT_VERSION));
    json_set(header, "version", json_text(PACKAGE_VERSION));
    cJSON *rows = json_set(header, "metrics", cJSON_CreateArray());
    for (size_t id = 0; id < METRIC_COUNT; id++) {
        if (layout->has[id]) {
            cJSON *row = json_append(rows, cJSON_CreateObject());
            cJSON_AddStringToObject(row, "name", metrics[id].name);
            cJSON_AddStringToObject(row, "unit", metric_unit_name(metrics[id].unit));
            cJSON_AddStringToObject(row, "kind", metric_kind_name(metrics[id].kind));
        }
    }
    cJSON *events = json_set(header, "events", cJSON_CreateArray());
    for (size_t i = 0; i < layout->counter_count; i++) {
        json_append(events, json_text(layout->counter_names[i]));
    }
    return header;
}

void header_get_layout(const cJSON *header, struct layout *layout)
{
    *layout = (struct layout){0};
    const cJSON *rows = json_get(header, "metrics");
    for (const cJSON *row = rows ? rows->child : NULL; row; row = row->next) {
        const char *name = json_get_text(row, "name");
        enum metric_id id = name ? metric_find(name) : METRIC_COUNT;
        if (id != METRIC_COUNT) {
            layout->has[id] = true;
        }
    }
    const cJSON *events = json_get(header, "events");
    for (const cJSON *event = events ? events->child : NULL; event; event = event->next) {
        if (cJSON_IsString(event) && layout->counter_count < COUNTERS_MAX) {
            layout->counter_names[layout->counter_count++] = event->valuestring;
        }
    }
}

static void print_word(struct text *out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    if (*word && !word[strspn(word, plain)]) {
        text_add(out, word);
        return;
    }
    struct text quoted = {0};
    for (; *word; word++) {
        text_add(&quoted, *word == '\'' ? "'\\''" : (char[]){*word, '\0'});
    }
    text_add(out, "'");
    text_add_printable(out, text_string(&quoted));
    text_add(out, "'");
    text_free(&quoted);
}

void header_print_command(struct text *out, const cJSON *header)
{
    const cJSON *command = json_get(header, "command");
    for (const cJSON *word = command ? command->child : NULL; word; word = word->next) {
        print_word(out, cJSON_IsString(word) ? word->valuestring : "");
        text_add(out, word->next ? " " : "");
    }
}

cJSON *summary_create(const struct layout *layout, const struct sample *totals)
{
    cJSON *summary = cJSON_CreateObject();
    json_set(summary, "type", json_text("summary"));
    json_set(summary, "complete", cJSON_CreateFalse());
    cJSON *ending = json_object_at(summary, "exit");
    json_set(ending, "code", cJSON_CreateNull());
    json_set(ending, "signal", cJSON_CreateNull());
    json_set(ending, "core_dumped", cJSON_CreateFalse());

    cJSON *values = json_object_at(summary, "totals");
    for (size_t id = 0; id < METRIC_COUNT; id++) {
        if (layout->has[id]) {
            json_set(values, metrics[id].name, json_u64(totals->values[id]));
        }
    }
    cJSON *counters = json_object_at(values, "counters");
    for (size_t i = 0; i < layout->counter_count; i++) {
        json_set(counters, layout->counter_names[i], json_u64(totals->counters[i]));
    }

    summary_set_counts(summary, &(struct sample_counts){0});
    cJSON *quality = json_object_at(summary, "quality");
    json_object_at(quality, "unavailable");
    json_object_at(quality, "lower_bounds");
    json_set(quality, "sampler_cpu_ns", cJSON_CreateNull());
    json_set(quality, "sampler_peak_rss_bytes", cJSON_CreateNull());
    return summary;
}

void summary_set_counts(cJSON *summary, const struct sample_counts *counts)
{
    cJSON *quality = json_object_at(summary, "quality");
    json_set(quality, "samples", json_u64(counts->samples));
    json_set(quality, "missed", json_u64(counts->missed));
    json_set(quality, "dropped", json_u64(counts->dropped));
    json_set(quality, "dropped_events", json_u64(counts->dropped_events));
}

void summary_set_exit(cJSON *summary, int status)
{
    cJSON *ending = json_object_at(summary, "exit");
    if (WIFSIGNALED(status)) {
        json_set(ending, "signal", json_i64(WTERMSIG(status)));
        json_set(ending, "core_dumped", cJSON_CreateBool(WCOREDUMP(status) != 0));
    } else {
        json_set(ending, "code", json_i64(WEXITSTATUS(status)));
    }
    json_set(summary, "complete", cJSON_CreateTrue());
}

static void set_reason(cJSON *summary, const char *list, const char *name, const char *reason)
{
    cJSON *reasons = json_object_at(json_object_at(summary, "quality"), list);
    if (!json_get(reasons, name)) {
        json_set(reasons, name, json_text(reason));
    }
}

void summary_set_unavailable(cJSON *summary, const char *name, const char *reason)
{
    set_reason(summary, "unavailable", name, reason);
}

void summary_set_lower_bound(cJSON *summary, const char *name, const char *reason)
{
    set_reason(summary, "lower_bounds", name, reason);
}

void summary_get_totals(const cJSON *summary, const struct layout *layout, struct sample *totals)
{
    sample_clear(totals);
    const cJSON *values = json_get(summary, "totals");
    for (size_t id = 0; id < METRIC_COUNT; id++) {
        totals->values[id] = json_get_u64(values, metrics[id].name);
    }
    for (size_t i = 0; i < layout->counter_count; i++) {
        totals->counters[i] = json_get_u64(json_get(values, "counters"), layout->counter_names[i]);
    }
}
