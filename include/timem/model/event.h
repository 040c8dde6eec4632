/* Events: records that happen at an instant. A type is a table of fields, from which the ring, both
 * encodings and the exports take all that they need to know. Every event also has t_ns. */
#ifndef TIMEM_EVENT_H
#define TIMEM_EVENT_H

#include <cJSON.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EVENT_FIELDS_MAX 24
#define I64_UNKNOWN INT64_MIN

enum field_kind {
    FIELD_U64, /* null if VALUE_UNKNOWN */
    FIELD_I64, /* null if I64_UNKNOWN */
    FIELD_BOOL,
    FIELD_TEXT,  /* any bytes up to a NUL; null if NULL */
    FIELD_WORDS, /* an array of texts: `count` bytes at `text`, each ending in a NUL; or null */
    FIELD_LIST,  /* an array of u64 */
    FIELD_COUNTS /* an object of u64 */
};

struct event_field {
    const char *name;
    enum field_kind kind;
    const char *help;
};

struct event_type {
    const char *name;
    const struct event_field *fields;
    size_t field_count;
};

/* Each kind of field reads the members named after it. */
struct event_value {
    uint64_t u64;
    int64_t i64;
    bool boolean;
    const char *text;
    const uint64_t *numbers;  /* FIELD_LIST and FIELD_COUNTS */
    const char *const *names; /* FIELD_COUNTS */
    size_t count;
};

struct event {
    const struct event_type *type;
    uint64_t t_ns;
    const struct event_value *values; /* one for each field, in order */
};

/* The self-contained form that crosses the ring. */
size_t event_packed_size(const struct event *event);
void event_pack(const struct event *event, void *packed);
cJSON *event_unpack(const void *packed);
const struct event_type *event_packed_type(const void *packed);

/* The JSON of a FIELD_WORDS. */
cJSON *event_create_words(const char *words, size_t size);

/* Unpacks without allocating, with texts that point into `packed`. False if the type has lists. */
bool event_unpack_flat(const void *packed, struct event *event,
                       struct event_value values[EVENT_FIELDS_MAX]);

/* Their fields are in event_types.c. System calls have a header of their own. */
extern const struct event_type signal_event, mark_event, rate_event, process_event, program_event,
    frame_event, stack_event, waits_event, blocked_event, placement_event, thread_event,
    interim_event, open_file_event, file_server_event;

/* Those of --commands. The first is `process` with two more fields. */
extern const struct event_type process_step_event, command_event;

/* NULL for a type that this version does not know. */
const struct event_type *event_type_find(const char *name);

/* The option of timem that records such events; NULL if any run can have them. */
const char *event_type_option(const struct event_type *type);

#endif
