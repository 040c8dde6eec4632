/* The summary of a run as it was read: the file's own, or one made from the samples. */
#include "parser.h"

#include "timem/base/number.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* There is a reason for each column at most, and they are compared in pairs. */
#define REASONS_MAX 1000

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

static void check_total(cJSON *summary, cJSON *totals, const char *name)
{
    const cJSON *item = json_get(totals, name);
    uint64_t value = json_as_u64(item);
    if (value > INT64_MAX && item && !cJSON_IsNull(item)) {
        summary_set_unavailable(summary, name, "the file holds an impossible value");
    }
    json_set(totals, name, json_u64(value > INT64_MAX ? VALUE_UNKNOWN : value));
}

static void check_summary(const struct parser *parser, cJSON *summary)
{
    cJSON *totals = json_object_at(summary, "totals");
    for (size_t id = 0; id < layout_count(&parser->layout); id++) {
        const struct column *column = layout_column(&parser->layout, id);
        if (parser->layout.has[id] || json_get(totals, column->name)) {
            check_total(summary, values_holder(totals, column), column->name);
        }
    }
    static const char *const reasons[] = {"unavailable", "lower_bounds", "estimates"};
    for (size_t i = 0; i < ARRAY_LENGTH(reasons); i++) {
        cJSON *list = json_get(json_get(summary, "quality"), reasons[i]);
        if (list && (!cJSON_IsObject(list) || cJSON_GetArraySize(list) > REASONS_MAX)) {
            json_set(json_get(summary, "quality"), reasons[i], cJSON_CreateObject());
            summary_add_note(summary, "quality.%s is left out: it is no object of up to %d names",
                             reasons[i], REASONS_MAX);
        }
    }
    uint64_t held = parser->pass.counts.samples;
    uint64_t stated = json_get_u64(json_get(summary, "quality"), "samples");
    if (held > 0 && stated != VALUE_UNKNOWN && stated != held) {
        summary_add_note(summary,
                         "the file holds %" PRIu64 " samples, but its summary counts %" PRIu64,
                         held, stated);
    }
}

static cJSON *summary_from_samples(const struct parser *parser)
{
    const struct pass *pass = &parser->pass;
    const char *reason = "the recording stops before its summary";
    cJSON *summary = summary_create(&parser->layout, &pass->totals);
    summary_set_counts(summary, &pass->counts);
    json_set(json_get(summary, "quality"), "dropped_events", cJSON_CreateNull());
    for (size_t id = 0; id < layout_count(&parser->layout); id++) {
        const struct column *column = layout_column(&parser->layout, id);
        if (parser->layout.has[id] && pass->totals.values[id] == VALUE_UNKNOWN) {
            summary_set_unavailable(summary, column->name, reason);
        }
    }
    return summary;
}

void ending_summarize(struct parser *parser)
{
    struct pass *pass = &parser->pass;
    if (!pass->summary) {
        pass->summary = cJSON_Duplicate(parser->early_summary, true);
    }
    pass->had_summary = pass->summary || parser->is_original;
    if (pass->summary) {
        check_summary(parser, pass->summary);
    } else {
        pass->summary =
            parser->is_original ? original_summary(parser) : summary_from_samples(parser);
    }
    if (parser->is_document && cJSON_IsArray(json_get(pass->summary, "events"))) {
        cJSON_Delete(pass->events);
        pass->events = cJSON_DetachItemFromObjectCaseSensitive(pass->summary, "events");
    }
    if (pass->torn_line) {
        summary_add_note(pass->summary,
                         "the recording was torn at line %" PRIu64 ", which is left out",
                         pass->torn_line);
    }
    if (pass->unfit_values) {
        summary_add_note(pass->summary,
                         "%" PRIu64 " impossible value%s (negative, too large, not a number, or a "
                         "counter that falls) read as unknown, the first on line %" PRIu64,
                         pass->unfit_values, pass->unfit_values == 1 ? "" : "s",
                         pass->first_unfit_line);
    }
}
