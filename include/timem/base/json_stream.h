/* Writes JSON that is too large for a tree. Start from {0}, and empty `text` whenever it suits.
 * A key is the program's own and needs no escaping; it is NULL for an item of a list. */
#ifndef TIMEM_JSON_STREAM_H
#define TIMEM_JSON_STREAM_H

#include "timem/base/json.h"

struct json_stream {
    struct text text;
    bool needs_comma;
    bool has_begun;
};

/* Opens an object or a list: `bracket` is '{' or '['. An object in a list starts a new line. */
void json_stream_open(struct json_stream *stream, const char *key, char bracket);

/* Writes one or more closing brackets, innermost first. */
void json_stream_close(struct json_stream *stream, const char *brackets);

/* Writes a string from any bytes, or null for NULL. */
void json_stream_text(struct json_stream *stream, const char *key, const char *string);

void json_stream_tree(struct json_stream *stream, const char *key, const cJSON *tree);

/* Writes `json`, the text of one JSON value, as it is. */
void json_stream_raw(struct json_stream *stream, const char *key, const char *json);

/* A number as a string, which is how protobuf's JSON keeps 64 bits. */
void json_stream_digits(struct json_stream *stream, const char *key, uint64_t value);

#endif
