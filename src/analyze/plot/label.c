#include "label.h"

#include "timem/base/number.h"
#include "timem/base/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define DOTS "..."
#define DOTS_WIDTH (sizeof DOTS - 1)

/* wcwidth would need a locale. These are the main blocks that are not one column wide. */
static size_t character_width(uint32_t code)
{
    static const struct {
        uint32_t first;
        uint32_t last;
        size_t width;
    } blocks[] = {
        {0x300, 0x36f, 0},   {0x1100, 0x115f, 2},   {0x200b, 0x200f, 0},   {0x2e80, 0xa4cf, 2},
        {0xac00, 0xd7a3, 2}, {0xf900, 0xfaff, 2},   {0xfe00, 0xfe0f, 0},   {0xff01, 0xff60, 2},
        {0xffe0, 0xffe6, 2}, {0x1f300, 0x1faff, 2}, {0x20000, 0x3ffff, 2},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(blocks) && code >= blocks[i].first; i++) {
        if (code <= blocks[i].last) {
            return blocks[i].width;
        }
    }
    return 1;
}

/* Moves past one character and returns it. */
static uint32_t take_character(const char **cursor)
{
    uint32_t code;
    size_t length = utf8_decode(*cursor, &code);
    *cursor += length ? length : 1;
    return length ? code : '?';
}

/* The bytes of the longest start of `text` that is within both limits. */
static size_t measure_start(const char *text, size_t columns, size_t bytes)
{
    size_t length = 0;
    size_t width = 0;
    for (const char *cursor = text; *cursor; length = (size_t)(cursor - text)) {
        width += character_width(take_character(&cursor));
        if (width > columns || (size_t)(cursor - text) > bytes) {
            break;
        }
    }
    return length;
}

struct label label_fit(const char *text, size_t columns)
{
    struct label label = {""};
    size_t length = measure_start(text, columns, LABEL_SIZE - 1);
    if (text[length] && columns > DOTS_WIDTH + 1) {
        length = measure_start(text, columns - DOTS_WIDTH, LABEL_SIZE - sizeof DOTS);
        memcpy(label.text + length, DOTS, sizeof DOTS);
    }
    memcpy(label.text, text, length);
    return label;
}

struct label label_of(const char *string)
{
    return label_printf("%.*s", 2 * LABEL_SIZE, string ? string : "");
}

struct label label_printf(const char *format, ...)
{
    char raw[2 * LABEL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);

    struct text printable = {0};
    text_add_printable(&printable, raw);
    struct label label = label_fit(text_string(&printable), LABEL_SIZE);
    text_free(&printable);
    return label;
}

size_t label_width(const char *text)
{
    size_t width = 0;
    while (*text) {
        width += character_width(take_character(&text));
    }
    return width;
}

struct label label_in_ascii(const char *text)
{
    struct label label = {""};
    for (size_t length = 0; *text && length < LABEL_SIZE - 1; length++) {
        uint32_t code = take_character(&text);
        label.text[length] = (char)(code < 0x80 ? code : '?');
    }
    return label;
}

void label_add_markup(struct text *out, const char *text)
{
    while (*text) {
        const char *start = text;
        uint32_t code = take_character(&text);
        if (code == '<' || code == '>' || code == '&' || code == '"' || code == '\'') {
            text_printf(out, "&#%u;", code);
        } else if (code == 0xfffe || code == 0xffff) {
            text_add(out, "&#xfffd;"); /* XML has no way to write these two */
        } else {
            text_add_bytes(out, start, (size_t)(text - start));
        }
    }
}
