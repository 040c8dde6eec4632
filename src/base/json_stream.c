#include "timem/base/json_stream.h"

#include "timem/base/number.h"

static void begin_value(struct json_stream *stream, const char *key)
{
    text_add_bytes(&stream->text, ",", stream->needs_comma);
    stream->needs_comma = true;
    if (key) {
        text_add_bytes(&stream->text, "\"", 1);
        text_add(&stream->text, key);
        text_add_bytes(&stream->text, "\":", 2);
    }
}

void json_stream_open(struct json_stream *stream, const char *key, char bracket)
{
    begin_value(stream, key);
    text_add_bytes(&stream->text, "\n", !key && bracket == '{' && stream->has_begun);
    text_add_bytes(&stream->text, &bracket, 1);
    stream->needs_comma = false;
    stream->has_begun = true;
}

void json_stream_close(struct json_stream *stream, const char *brackets)
{
    text_add(&stream->text, brackets);
    stream->needs_comma = true;
}

void json_stream_text(struct json_stream *stream, const char *key, const char *string)
{
    begin_value(stream, key);
    json_print_text(&stream->text, string);
}

void json_stream_tree(struct json_stream *stream, const char *key, const cJSON *tree)
{
    begin_value(stream, key);
    json_print(&stream->text, tree);
}

void json_stream_raw(struct json_stream *stream, const char *key, const char *json)
{
    begin_value(stream, key);
    text_add(&stream->text, json);
}

void json_stream_digits(struct json_stream *stream, const char *key, uint64_t value)
{
    char quoted[NUMBER_SIZE] = "\"";
    size_t length = 1 + number_format_u64(quoted + 1, value);
    quoted[length] = '"';
    begin_value(stream, key);
    text_add_bytes(&stream->text, quoted, length + 1);
}
