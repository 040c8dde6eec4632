#include "timem/base/wording.h"

#include "timem/base/number.h"
#include "timem/base/utf8.h"

#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <wchar.h>

#define HANG 2
#define DOTS "..."

/* Combining marks take no column, so a limit on columns alone would be no limit. */
#define BYTES_PER_COLUMN_MAX 16

static locale_t utf8_locale;

static void load_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Our output is UTF-8 whatever the user's locale is. */
static size_t character_width(uint32_t code)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (code < 0x80) {
        return 1;
    }
    pthread_once(&once, load_locale);
    locale_t before = uselocale(utf8_locale);
    int width = wcwidth((wchar_t)code);
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

/* Moves past one character, and returns its width. */
static size_t take_character(const char **cursor)
{
    uint32_t code;
    size_t length = utf8_decode(*cursor, &code);
    *cursor += length ? length : 1;
    return length ? character_width(code) : 1;
}

size_t wording_width(const char *text)
{
    size_t width = 0;
    while (*text) {
        width += take_character(&text);
    }
    return width;
}

size_t wording_fit(const char *text, size_t columns, size_t bytes)
{
    size_t length = 0;
    size_t width = 0;
    for (const char *cursor = text; *cursor; length = (size_t)(cursor - text)) {
        width += take_character(&cursor);
        if (width > columns || (size_t)(cursor - text) > bytes) {
            break;
        }
    }
    return length;
}

void wording_shorten(struct text *text, size_t start, size_t columns)
{
    if (text->failed || start >= text->length) {
        return;
    }
    const char *tail = text->data + start;
    size_t bytes = columns * BYTES_PER_COLUMN_MAX;
    if (tail[wording_fit(tail, columns, bytes)]) {
        text_truncate(text, start + wording_fit(tail, u64_excess(columns, sizeof DOTS - 1), bytes));
        text_add(text, DOTS);
    }
}

void wording_add_short(struct text *out, const char *string, size_t columns)
{
    size_t start = out->length;
    text_add_printable(out, string);
    wording_shorten(out, start, columns);
}

void wording_add_path(struct text *out, const char *path, size_t columns)
{
    struct text whole = {0};
    text_add_printable(&whole, path);
    const char *tail = text_string(&whole);
    size_t dots = 0;
    while (*tail && wording_width(tail) + dots > columns && strchr(tail + 1, '/')) {
        tail = strchr(tail + 1, '/');
        dots = sizeof DOTS - 1;
    }
    text_add_bytes(out, DOTS, dots);
    wording_add_short(out, tail, u64_excess(columns, dots));
    out->failed |= whole.failed;
    text_free(&whole);
}

/* The blank at which to break a line, or its length. None within the first `kept` bytes will do. */
static size_t find_break(const char *line, size_t columns, size_t kept)
{
    size_t length = strcspn(line, "\n");
    size_t fit = wording_fit(line, columns, length);
    if (fit == length || length <= kept) {
        return length;
    }
    while (fit > kept && line[fit] != ' ') {
        fit--;
    }
    return fit > kept ? fit : kept + 1 + strcspn(line + kept + 1, " \n");
}

void wording_wrap(struct text *text, size_t start, size_t columns, size_t indent)
{
    if (text->failed || start >= text->length) {
        return;
    }
    struct text lines = {0};
    text_add(&lines, text->data + start);
    text_truncate(text, start);
    size_t blanks = 0;
    for (const char *line = text_string(&lines); *line;) {
        size_t own = strspn(line, " ");
        size_t hanging = blanks > 0     ? blanks
                         : own < indent ? indent
                                        : u64_min(own + HANG, columns / 2);
        size_t length = find_break(line, columns - blanks, hanging - blanks);
        text_printf(text, "%*s%.*s%s", (int)blanks, "", (int)length, line,
                    line[length] ? "\n" : "");
        blanks = line[length] == ' ' ? hanging : 0;
        line += length + (line[length] != '\0');
    }
    text->failed |= lines.failed;
    text_free(&lines);
}

size_t wording_count_lines(const struct text *text)
{
    size_t count = 0;
    for (size_t i = 0; i < text->length; i++) {
        count += text->data[i] == '\n';
    }
    return count;
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
