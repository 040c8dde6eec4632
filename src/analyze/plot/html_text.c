#include "html.h"

#include <string.h>

/* The terminal's wrapped lines go on at least this far in; a new item starts less far. */
#define CONTINUATION_INDENT 8

void html_add_text(struct text *out, const char *before, const char *text, size_t length,
                   const char *after)
{
    struct text raw = {0};
    struct text printable = {0};
    text_add_bytes(&raw, text, length);
    text_add_printable(&printable, text_string(&raw));
    text_add(out, before);
    label_add_markup(out, text_string(&printable));
    text_add(out, after);
    out->failed |= raw.failed || printable.failed;
    text_free(&raw);
    text_free(&printable);
}

void html_add_string(struct text *out, const char *before, const char *string, const char *after)
{
    html_add_text(out, before, string ? string : "", string ? strlen(string) : 0, after);
}

void html_add_lines(struct text *out, const char *lines)
{
    bool is_open = false;
    for (lines += strspn(lines, "\n"); *lines; lines += strspn(lines, "\n")) {
        size_t indent = strspn(lines, " ");
        size_t length = strcspn(lines + indent, "\n");
        const char *opening = !is_open                        ? "<p class=\"aside\">"
                              : indent >= CONTINUATION_INDENT ? " "
                                                              : "<br>\n";
        /* Two blanks end a label, as in "Memory  2 GiB". */
        const char *gap = memmem(lines + indent, length, "  ", 2);
        size_t label = gap ? (size_t)(gap - lines) - indent : 0;
        html_add_text(out, opening, lines + indent, label, gap ? ":" : "");
        html_add_text(out, "", lines + indent + label, length - label, "");
        lines += indent + length;
        is_open = true;
    }
    text_add(out, is_open ? "</p>\n" : "");
}
