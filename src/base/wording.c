#include "timem/base/wording.h"

#include "timem/base/number.h"
#include "timem/base/utf8.h"

#include <locale.h>
#include <pthread.h>
#include <wchar.h>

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

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
