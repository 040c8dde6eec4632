#include "timem/recording/encoder.h"

#include "../json/sample_fields.h"
#include "../timemory/timem_entry.h"
#include "event_forms.h"

#include "timem/model/quantities.h"
#include "timem/model/records.h"

#include <stdlib.h>
#include <string.h>

#define HELD_EVENT_BYTES_MAX ((size_t)4 << 20)

/* Large, so only the timem layout has them, and their unused part is never touched. */
struct entries {
    struct timem_entry sample;
    struct timem_entry totals;
};

struct encoder {
    enum format format;
    const cJSON *header;
    struct layout layout;

    struct form line; /* JSON Lines */
    struct event_forms event_forms;

    struct entries *entries; /* the timem layout */
    struct text held_events;
    size_t held_count;
};

static bool create_entries(struct encoder *encoder, const struct units *units)
{
    struct entries *entries = encoder->entries = malloc(sizeof *entries);
    if (!entries) {
        return false;
    }
    bool has_sample = timem_entry_create(&entries->sample, encoder->header, units, true);
    return timem_entry_create(&entries->totals, encoder->header, units, false) && has_sample;
}

struct encoder *encoder_create(enum format format, const cJSON *header, const struct units *units)
{
    struct encoder *encoder = calloc(1, sizeof *encoder);
    if (!encoder) {
        return NULL;
    }
    encoder->format = format;
    encoder->header = header;
    header_get_layout(header, &encoder->layout);

    bool ready;
    if (format == FORMAT_JSONL) {
        cJSON *shape = cJSON_CreateObject();
        json_set(shape, "type", json_text("sample"));
        sample_fields_add(shape, &encoder->layout);
        ready = form_create(&encoder->line, shape, SAMPLE_BLANKS);
    } else {
        ready = create_entries(encoder, units);
    }
    if (!ready) {
        encoder_destroy(encoder);
        return NULL;
    }
    return encoder;
}

void encoder_destroy(struct encoder *encoder)
{
    if (encoder) {
        form_free(&encoder->line);
        event_forms_free(&encoder->event_forms);
        if (encoder->entries) {
            timem_entry_free(&encoder->entries->sample);
            timem_entry_free(&encoder->entries->totals);
        }
        free(encoder->entries);
        text_free(&encoder->held_events);
        free(encoder);
    }
}

/* Lets more members follow the object that `out` ends with. */
static void reopen_object(struct text *out)
{
    if (!out->failed) {
        text_truncate(out, out->length - 1);
    }
}

/* The original's `config` has these keys, and the layout promises to add none beside them. */
static cJSON *original_config(const cJSON *config)
{
    static const char *const keys[] = {"use_shell",   "use_mpi",      "use_papi",    "use_sample",
                                       "debug",       "verbose",      "shell",       "shell_flags",
                                       "sample_freq", "sample_delay", "buffer_size", NULL};
    cJSON *copy = cJSON_CreateObject();
    for (const char *const *key = keys; *key; key++) {
        json_set(copy, *key, cJSON_Duplicate(json_get(config, *key), true));
    }
    return copy;
}

static void begin_document(const cJSON *header, struct text *out)
{
    const cJSON *config = json_get(header, "config");
    const char *program = json_get_text(config, "program");
    cJSON *opening = cJSON_CreateObject();
    json_set(opening, "header", cJSON_CreateObjectReference(header->child));
    cJSON *command_line = json_set(opening, "command_line", cJSON_CreateArray());
    json_append(command_line, json_text(program ? program : "timem"));
    for (const cJSON *word = json_first(header, "command"); word; word = word->next) {
        json_append(command_line, cJSON_Duplicate(word, true));
    }
    json_set(opening, "config", original_config(config));

    text_add(out, "{\"timemory\":");
    json_print(out, opening);
    reopen_object(out);
    text_add(out, ",\"timem\":[{\"history\":[");
    cJSON_Delete(opening);
}

void encoder_begin(struct encoder *encoder, struct text *out)
{
    if (encoder->format == FORMAT_JSONL) {
        json_print(out, encoder->header);
    } else {
        begin_document(encoder->header, out);
    }
    text_add(out, "\n");
}

void encoder_sample(struct encoder *encoder, const struct sample *sample, bool first,
                    struct text *out)
{
    if (encoder->format == FORMAT_JSONL) {
        sample_fields_set(&encoder->line, &encoder->layout, sample);
        form_print(&encoder->line, out);
    } else {
        /* A leading comma lets the history grow without touching a line that is already written. */
        text_add(out, first ? "" : ",");
        timem_entry_print(&encoder->entries->sample, sample, sample->seq + 1, &encoder->held_events,
                          out);
        encoder_drop_held_events(encoder);
    }
    text_add(out, "\n");
}

bool encoder_event(struct encoder *encoder, const cJSON *event, struct text *out)
{
    if (encoder->format == FORMAT_JSONL) {
        json_print(out, event);
        text_add(out, "\n");
        return true;
    }
    struct text *held = &encoder->held_events;
    size_t length = held->length;
    text_add(held, length ? "," : "");
    json_print(held, event);
    if (held->failed || held->length > HELD_EVENT_BYTES_MAX) {
        text_truncate(held, length);
        return false;
    }
    encoder->held_count++;
    return true;
}

bool encoder_packed_event(struct encoder *encoder, const void *packed, struct text *out)
{
    struct event flat;
    struct event_value values[EVENT_FIELDS_MAX];
    if (encoder->format == FORMAT_JSONL && event_unpack_flat(packed, &flat, values)) {
        event_forms_print(&encoder->event_forms, &flat, out);
        text_add(out, "\n");
        return true;
    }
    cJSON *event = event_unpack(packed);
    bool taken = event && encoder_event(encoder, event, out);
    cJSON_Delete(event);
    return taken;
}

size_t encoder_held_bytes(const struct encoder *encoder)
{
    return encoder->held_events.length;
}

size_t encoder_held_events(const struct encoder *encoder)
{
    return encoder->held_count;
}

void encoder_drop_held_events(struct encoder *encoder)
{
    text_truncate(&encoder->held_events, 0);
    encoder->held_count = 0;
}

static void end_document(struct encoder *encoder, const cJSON *summary, struct text *out)
{
    struct sample totals;
    quantities_get_totals(summary, &encoder->layout, &totals);
    uint64_t samples = json_get_u64(json_get(summary, "quality"), "samples");

    /* The totals are members of the object that holds the history, so their brace goes. */
    text_add(out, "]");
    size_t brace = out->length;
    timem_entry_print(&encoder->entries->totals, &totals, samples, NULL, out);
    if (!out->failed) {
        out->data[brace] = out->data[brace + 1] == '}' ? ' ' : ',';
    }
    text_add(out, "],\"summary\":");
    json_print(out, summary);
    if (encoder->held_count > 0) {
        reopen_object(out);
        text_printf(out, ",\"events\":[%s]}", encoder->held_events.data);
    }
    text_add(out, "}}");
}

void encoder_end(struct encoder *encoder, const cJSON *summary, struct text *out)
{
    if (encoder->format == FORMAT_JSONL) {
        json_print(out, summary);
    } else {
        end_document(encoder, summary, out);
    }
    text_add(out, "\n");
}
