#include "timem/base/json.h"

#include "timem/base/number.h"
#include "timem/base/utf8.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The digits share the item's block. cJSON frees no text of a reference, and copies it with the
 * item. */
cJSON *json_digits(const char *digits, size_t length)
{
    cJSON *item = cJSON_malloc(sizeof *item + length + 1);
    if (item) {
        *item = (cJSON){.type = cJSON_Raw | cJSON_IsReference, .valuestring = (char *)(item + 1)};
        *(char *)mempcpy(item->valuestring, digits, length) = '\0';
    }
    return item;
}

cJSON *json_u64(uint64_t value)
{
    if (value == UINT64_MAX) {
        return cJSON_CreateNull();
    }
    char digits[NUMBER_SIZE];
    number_format_u64(digits, value);
    return cJSON_CreateRaw(digits);
}

cJSON *json_i64(int64_t value)
{
    char digits[NUMBER_SIZE];
    number_format_i64(digits, value);
    return cJSON_CreateRaw(digits);
}

cJSON *json_real(double value)
{
    if (!isfinite(value)) {
        return cJSON_CreateNull();
    }
    char digits[NUMBER_SIZE];
    number_format_real(digits, value);
    return cJSON_CreateRaw(digits);
}

cJSON *json_text(const char *string)
{
    if (!string) {
        return cJSON_CreateNull();
    }
    if (utf8_is_valid(string)) {
        return cJSON_CreateString(string);
    }
    char *valid = utf8_repair(string);
    cJSON *item = valid ? cJSON_CreateString(valid) : NULL;
    free(valid);
    return item;
}

cJSON *json_set(cJSON *object, const char *key, cJSON *item)
{
    char *repaired = NULL;
    const char *valid_key = NULL;
    if (cJSON_IsObject(object) && item) {
        valid_key = utf8_is_valid(key) ? key : (repaired = utf8_repair(key));
    }
    bool added = valid_key && (json_get(object, valid_key)
                                   ? cJSON_ReplaceItemInObjectCaseSensitive(object, valid_key, item)
                                   : cJSON_AddItemToObject(object, valid_key, item));
    free(repaired);
    if (!added) {
        cJSON_Delete(item);
        return NULL;
    }
    return item;
}

cJSON *json_append(cJSON *array, cJSON *item)
{
    if (!cJSON_AddItemToArray(array, item)) {
        cJSON_Delete(item);
        return NULL;
    }
    return item;
}

cJSON *json_object_at(cJSON *object, const char *key)
{
    cJSON *member = json_get(object, key);
    return cJSON_IsObject(member) ? member : json_set(object, key, cJSON_CreateObject());
}

/* Looking up keys is much of the cost of reading many recordings. Comparing two letters
 * spares most calls of strcmp. */
cJSON *json_get(const cJSON *object, const char *key)
{
    cJSON *item = key && object && (object->type & cJSON_Object) ? object->child : NULL;
    for (; item; item = item->next) {
        const char *own = item->string;
        if (own && own[0] == key[0] && (!own[0] || (own[1] == key[1] && strcmp(own, key) == 0))) {
            break;
        }
    }
    return item;
}

const cJSON *json_first(const cJSON *object, const char *key)
{
    const cJSON *list = json_get(object, key);
    return list ? list->child : NULL;
}

double json_as_real(const cJSON *item)
{
    double value = NAN;
    if (cJSON_IsNumber(item)) {
        value = item->valuedouble;
    } else if (cJSON_IsRaw(item)) {
        number_parse_real(item->valuestring, &value);
    }
    return value;
}

uint64_t json_as_u64(const cJSON *item)
{
    uint64_t exact;
    if (cJSON_IsRaw(item) && number_parse_u64(item->valuestring, &exact)) {
        return exact;
    }
    double value = json_as_real(item);
    return value >= 0 && value < 0x1p64 ? (uint64_t)value : UINT64_MAX;
}

uint64_t json_get_u64(const cJSON *object, const char *key)
{
    return json_as_u64(json_get(object, key));
}

double json_get_real(const cJSON *object, const char *key)
{
    return json_as_real(json_get(object, key));
}

const char *json_get_text(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(json_get(object, key));
}

int64_t json_get_i64(const cJSON *object, const char *key, int64_t otherwise)
{
    const cJSON *item = json_get(object, key);
    int64_t exact;
    if (cJSON_IsRaw(item) && number_parse_i64(item->valuestring, &exact)) {
        return exact;
    }
    double value = json_as_real(item);
    return value >= -0x1p63 && value < 0x1p63 ? (int64_t)value : otherwise;
}

/* cJSON leaves DEL and the C1 controls as they are, and terminals obey them. */
static void add_printed(struct text *out, char *printed)
{
    if (!printed) {
        out->failed = true;
        return;
    }
    for (const char *at = printed; *at;) {
        size_t plain = strcspn(at, "\x7f\xc2");
        text_add_bytes(out, at, plain);
        at += plain;
        if (*at) {
            uint32_t code;
            size_t length = utf8_decode(at, &code);
            text_printf(out, "\\u%04x", length ? code : 0xfffdU);
            at += length ? length : 1;
        }
    }
    cJSON_free(printed);
}

void json_print(struct text *out, const cJSON *item)
{
    add_printed(out, cJSON_PrintUnformatted(item));
}

void json_print_indented(struct text *out, const cJSON *item)
{
    add_printed(out, cJSON_Print(item));
}

void json_print_text(struct text *out, const char *string)
{
    cJSON *item = json_text(string);
    json_print(out, item);
    cJSON_Delete(item);
}
