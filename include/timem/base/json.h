/* cJSON with exact 64-bit integers and valid UTF-8. Exact numbers are Raw items that hold their
 * digits; the getters take those and plain numbers alike. Everything here accepts NULL items. */
#ifndef TIMEM_JSON_H
#define TIMEM_JSON_H

#include "timem/base/text.h"

#include <cJSON.h>
#include <stdbool.h>
#include <stdint.h>

/* An exact number; null for UINT64_MAX, which stands for a value that could not be read. */
cJSON *json_u64(uint64_t value);
cJSON *json_i64(int64_t value);
cJSON *json_real(double value);
cJSON *json_digits(const char *digits, size_t length);

/* A string from any bytes, repaired to valid UTF-8; null for NULL. */
cJSON *json_text(const char *string);

/* Sets a member, replacing one of that name. Owns `item`, and returns it or NULL. */
cJSON *json_set(cJSON *object, const char *key, cJSON *item);
cJSON *json_append(cJSON *array, cJSON *item);

/* The member of that name, which is added as an empty object if it is missing. */
cJSON *json_object_at(cJSON *object, const char *key);

cJSON *json_get(const cJSON *object, const char *key);

/* The first item of the list or object under `key`, or NULL. */
const cJSON *json_first(const cJSON *object, const char *key);

/* These getters return UINT64_MAX, NaN or NULL if the item is missing or of another type. */
uint64_t json_as_u64(const cJSON *item);
double json_as_real(const cJSON *item);
uint64_t json_get_u64(const cJSON *object, const char *key);
double json_get_real(const cJSON *object, const char *key);
const char *json_get_text(const cJSON *object, const char *key);
int64_t json_get_i64(const cJSON *object, const char *key, int64_t otherwise);

/* Appends `item`, with every control character escaped so that it is safe on a terminal. */
void json_print(struct text *out, const cJSON *item);
void json_print_indented(struct text *out, const cJSON *item);
void json_print_text(struct text *out, const char *string);

#endif
