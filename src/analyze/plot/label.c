#include "label.h"

#include "timem/base/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define DOTS "..."
#define DOTS_WIDTH (sizeof DOTS - 1)

/* Moves past one character and returns it. */
static uint32_t take_character(const char **cursor)
{
    uint32_t code;
    size_t length = utf8_decode(*cursor, &code);
    *cursor += length ? length : 1;
    return length ? code : '?';
}

struct label label_fit(const char *text, size_t columns)
{
    struct label label = {""};
    size_t length = wording_fit(text, columns, LABEL_SIZE - 1);
    if (text[length] && columns > DOTS_WIDTH + 1) {
        length = wording_fit(text, columns - DOTS_WIDTH, LABEL_SIZE - sizeof DOTS);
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
