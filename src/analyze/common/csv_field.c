#include "csv_field.h"

#include <string.h>

void csv_field_add(struct text *out, const char *text, bool verbatim)
{
    /* Spreadsheets run text that starts like a formula, even in quotes. */
    bool defused = !verbatim && *text && strchr("=+-@\t\r", *text);
    bool quoted = !*text || strpbrk(text, ",\"\r\n");
    text_add_bytes(out, "\"", quoted);
    text_add_bytes(out, "'", defused);
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        text_add_bytes(out, text, (size_t)(quote + 1 - text));
        text_add(out, "\"");
    }
    text_add(out, text);
    text_add_bytes(out, "\"", quoted);
}
