#include "timem/model/event.h"

#include "timem/base/json.h"

#include <string.h>

/* Packs into `bytes`, or only measures while that is NULL. */
struct packer {
    char *bytes;
    size_t size;
};

static void put(struct packer *packer, const void *data, size_t size)
{
    if (packer->bytes) {
        memcpy(packer->bytes + packer->size, data, size);
    }
    packer->size += size;
}

static void put_word(struct packer *packer, uint64_t word)
{
    put(packer, &word, sizeof word);
}

static void put_text(struct packer *packer, const char *text)
{
    put(packer, &(char){text ? 1 : 0}, 1);
    if (text) {
        put(packer, text, strlen(text) + 1);
    }
}

static void put_value(struct packer *packer, enum field_kind kind, const struct event_value *value)
{
    switch (kind) {
    case FIELD_U64:
        put_word(packer, value->u64);
        break;
    case FIELD_I64:
        put_word(packer, (uint64_t)value->i64);
        break;
    case FIELD_BOOL:
        put_word(packer, value->boolean);
        break;
    case FIELD_TEXT:
        put_text(packer, value->text);
        break;
    case FIELD_WORDS:
        put_word(packer, value->count);
        put(packer, value->text ? value->text : "", value->count);
        break;
    case FIELD_LIST:
    case FIELD_COUNTS:
        put_word(packer, value->count);
        for (size_t i = 0; i < value->count; i++) {
            put_word(packer, value->numbers[i]);
            if (kind == FIELD_COUNTS) {
                put_text(packer, value->names[i]);
            }
        }
        break;
    }
}

static size_t pack(const struct event *event, void *bytes)
{
    struct packer packer = {.bytes = bytes};
    put_word(&packer, (uintptr_t)event->type);
    put_word(&packer, event->t_ns);
    for (size_t i = 0; i < event->type->field_count; i++) {
        put_value(&packer, event->type->fields[i].kind, &event->values[i]);
    }
    return packer.size;
}

size_t event_packed_size(const struct event *event)
{
    return pack(event, NULL);
}

void event_pack(const struct event *event, void *packed)
{
    pack(event, packed);
}

static uint64_t take_word(const char **cursor)
{
    uint64_t word;
    memcpy(&word, *cursor, sizeof word);
    *cursor += sizeof word;
    return word;
}

static const char *take_text(const char **cursor)
{
    if (!*(*cursor)++) {
        return NULL;
    }
    const char *text = *cursor;
    *cursor += strlen(text) + 1;
    return text;
}

static cJSON *take_collection(const char **cursor, bool named)
{
    cJSON *collection = named ? cJSON_CreateObject() : cJSON_CreateArray();
    for (uint64_t left = take_word(cursor); left > 0; left--) {
        cJSON *number = json_u64(take_word(cursor));
        if (named) {
            json_set(collection, take_text(cursor), number);
        } else {
            json_append(collection, number);
        }
    }
    return collection;
}

cJSON *event_create_words(const char *words, size_t size)
{
    cJSON *list = size > 0 ? cJSON_CreateArray() : cJSON_CreateNull();
    for (size_t at = 0; at < size; at += strlen(words + at) + 1) {
        json_append(list, json_text(words + at));
    }
    return list;
}

static cJSON *take_value(const char **cursor, enum field_kind kind)
{
    switch (kind) {
    case FIELD_U64:
        return json_u64(take_word(cursor));
    case FIELD_I64: {
        int64_t value = (int64_t)take_word(cursor);
        return value == I64_UNKNOWN ? cJSON_CreateNull() : json_i64(value);
    }
    case FIELD_BOOL:
        return cJSON_CreateBool(take_word(cursor) != 0);
    case FIELD_TEXT:
        return json_text(take_text(cursor));
    case FIELD_WORDS: {
        size_t size = take_word(cursor);
        *cursor += size;
        return event_create_words(*cursor - size, size);
    }
    default:
        return take_collection(cursor, kind == FIELD_COUNTS);
    }
}

/* Field names are constant and distinct, which saves json_set's copy and search. */
static bool add_member(cJSON *object, const char *name, cJSON *item)
{
    bool added = cJSON_AddItemToObjectCS(object, name, item);
    if (!added) {
        cJSON_Delete(item);
    }
    return added;
}

const struct event_type *event_packed_type(const void *packed)
{
    const char *cursor = packed;
    return (const struct event_type *)(uintptr_t)take_word(&cursor);
}

cJSON *event_unpack(const void *packed)
{
    const char *cursor = packed;
    const struct event_type *type = (const struct event_type *)(uintptr_t)take_word(&cursor);
    cJSON *event = cJSON_CreateObject();
    bool whole = add_member(event, "type", cJSON_CreateStringReference(type->name)) &&
                 add_member(event, "t_ns", json_u64(take_word(&cursor)));
    for (size_t i = 0; whole && i < type->field_count; i++) {
        whole = add_member(event, type->fields[i].name, take_value(&cursor, type->fields[i].kind));
    }
    if (!whole) {
        cJSON_Delete(event);
        return NULL;
    }
    return event;
}

bool event_unpack_flat(const void *packed, struct event *event,
                       struct event_value values[EVENT_FIELDS_MAX])
{
    const char *cursor = packed;
    event->type = (const struct event_type *)(uintptr_t)take_word(&cursor);
    event->t_ns = take_word(&cursor);
    event->values = values;
    for (size_t i = 0; i < event->type->field_count; i++) {
        enum field_kind kind = event->type->fields[i].kind;
        if (kind == FIELD_WORDS || kind == FIELD_LIST || kind == FIELD_COUNTS) {
            return false;
        }
        if (kind == FIELD_TEXT) {
            values[i].text = take_text(&cursor);
        } else {
            uint64_t word = take_word(&cursor);
            values[i] = (struct event_value){.u64 = word, .i64 = (int64_t)word, .boolean = word};
        }
    }
    return true;
}
