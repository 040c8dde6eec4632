#include "timem/base/text.h"

#include "timem/base/array.h"
#include "timem/base/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *text_reserve(struct text *text, size_t size)
{
    bool has_room = size < text->capacity - text->length;
    if (text->failed ||
        (!has_room && (size >= SIZE_MAX - text->length ||
                       !ARRAY_RESERVE(text->data, text->capacity, text->length + size + 1)))) {
        text->failed = true;
        return NULL;
    }
    text->data[text->length] = '\0';
    return text->data + text->length;
}

void text_add_bytes(struct text *text, const char *bytes, size_t size)
{
    char *end = size > 0 ? text_reserve(text, size) : NULL;
    if (end) {
        memcpy(end, bytes, size);
        end[size] = '\0';
        text->length += size;
    }
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_printf(struct text *text, const char *format, ...)
{
    size_t room = 128;
    for (char *end; (end = text_reserve(text, room));) {
        va_list values;
        va_start(values, format);
        int length = vsnprintf(end, room + 1, format, values);
        va_end(values);
        if (length < 0) {
            text->failed = true;
        } else if ((size_t)length <= room) {
            text->length += (size_t)length;
            return;
        }
        room = (size_t)length;
    }
}

static bool is_control(uint32_t code)
{
    bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || reorders_text;
}

void text_add_printable(struct text *text, const char *string)
{
    while (*string) {
        uint32_t code;
        size_t length = utf8_decode(string, &code);
        if (length == 0 || is_control(code)) {
            text_printf(text, "\\x%02x", (unsigned char)*string++);
        } else {
            text_add_bytes(text, string, length);
            string += length;
        }
    }
}

const char *text_string(const struct text *text)
{
    return text->data ? text->data : "";
}

void text_truncate(struct text *text, size_t length)
{
    if (length < text->length) {
        text->length = length;
        text->data[length] = '\0';
    }
    text->failed = false;
}

void text_free(struct text *text)
{
    free(text->data);
    *text = (struct text){0};
}

bool text_equals(const char *a, const char *b)
{
    return a && b ? *a == *b && strcmp(a, b) == 0 : a == b;
}

bool text_has_prefix(const char *string, const char *prefix)
{
    return string && strncmp(string, prefix, strlen(prefix)) == 0;
}

size_t text_find(const char *word, const char *const *words, size_t count, size_t otherwise)
{
    for (size_t i = 0; word && i < count; i++) {
        if (text_equals(word, words[i])) {
            return i;
        }
    }
    return otherwise;
}

bool text_has_suffix(const char *string, const char *suffix)
{
    size_t length = strlen(string);
    return length >= strlen(suffix) && strcasecmp(string + length - strlen(suffix), suffix) == 0;
}
