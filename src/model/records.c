#include "timem/model/records.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

cJSON *header_create(const struct layout *layout)
{
    cJSON *header = cJSON_CreateObject();
    json_set(header, "type", json_text("header"));
    json_set(header, "format_version", json_u64(FORMAT_VERSION));
    json_set(header, "version", json_text(PACKAGE_VERSION));
    cJSON *rows = json_set(header, "metrics", cJSON_CreateArray());
    cJSON *events = json_set(header, "events", cJSON_CreateArray());
    for (size_t i = 0; i < layout_count(layout); i++) {
        const struct column *column = layout_column(layout, i);
        if (column->is_event) {
            json_append(events, json_text(column->name));
        } else if (layout->has[i]) {
            json_append(rows, column_create_row(column));
        }
    }
    return header;
}

bool header_get_layout(const cJSON *header, struct layout *layout)
{
    layout->added_count = 0;
    memset(layout->has, 0, sizeof layout->has);
    for (const cJSON *event = json_first(header, "events"); event; event = event->next) {
        if (cJSON_IsString(event) && layout->added_count < COUNTERS_MAX) {
            struct column column = column_of_event(event->valuestring);
            layout_add(layout, &column);
        }
    }
    for (const cJSON *row = json_first(header, "metrics"); row; row = row->next) {
        const char *name = json_get_text(row, "name");
        enum metric_id id = name ? metric_find(name) : METRIC_COUNT;
        if (id != METRIC_COUNT) {
            layout->has[id] = true;
            continue;
        }
        struct column column = column_of_row(row);
        bool is_new = name && layout_find(layout, name) == LAYOUT_NONE;
        if (is_new && layout_add(layout, &column) == LAYOUT_NONE) {
            return false;
        }
    }
    return true;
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

uint64_t header_origin_ns(const cJSON *header)
{
    uint64_t origin = json_get_u64(json_get(header, "window"), "from_ns");
    return origin > INT64_MAX ? 0 : origin;
}

bool header_has_aligned_ticks(const cJSON *header)
{
    return cJSON_IsTrue(json_get(json_get(header, "config"), "aligned_ticks"));
}

void header_print_command(struct text *out, const cJSON *header)
{
    for (const cJSON *word = json_first(header, "command"); word; word = word->next) {
        print_word(out, cJSON_IsString(word) ? word->valuestring : "");
        text_add(out, word->next ? " " : "");
    }
}

void summary_set_totals(cJSON *summary, const struct layout *layout, const struct sample *totals)
{
    cJSON *values = json_object_at(summary, "totals");
    for (size_t i = 0; i < layout_count(layout); i++) {
        const struct column *column = layout_column(layout, i);
        if (layout->has[i]) {
            json_set(values_holder(values, column), column->name, json_u64(totals->values[i]));
        }
    }
    json_object_at(values, "counters");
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

    summary_set_totals(summary, layout, totals);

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

void summary_set_estimate(cJSON *summary, const char *name, const char *reason)
{
    set_reason(summary, "estimates", name, reason);
}

cJSON *values_holder(cJSON *values, const struct column *column)
{
    return column->is_event ? json_object_at(values, "counters") : values;
}

void summary_add_note(cJSON *summary, const char *format, ...)
{
    char note[512];
    va_list values;
    va_start(values, format);
    vsnprintf(note, sizeof note, format, values);
    va_end(values);

    cJSON *quality = json_object_at(summary, "quality");
    cJSON *notes = json_get(quality, "notes");
    for (const cJSON *other = notes ? notes->child : NULL; other; other = other->next) {
        if (cJSON_IsString(other) && strcmp(other->valuestring, note) == 0) {
            return;
        }
    }
    json_append(cJSON_IsArray(notes) ? notes : json_set(quality, "notes", cJSON_CreateArray()),
                json_text(note));
}

void summary_get_totals(const cJSON *summary, const struct layout *layout, struct sample *totals)
{
    sample_reset(totals, layout);
    const cJSON *values = json_get(summary, "totals");
    const cJSON *counters = json_get(values, "counters");
    for (size_t i = 0; i < layout_count(layout); i++) {
        const struct column *column = layout_column(layout, i);
        totals->values[i] = json_get_u64(column->is_event ? counters : values, column->name);
    }
}
