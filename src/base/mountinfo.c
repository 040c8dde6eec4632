#include "timem/base/mountinfo.h"

#include "timem/base/number.h"

#include <string.h>

/* mountinfo writes spaces and the like as \040. */
static char *unescape(char *field)
{
    char *out = field;
    for (const char *at = field; *at; at++) {
        if (at[0] == '\\' && strspn(at + 1, "01234567") >= 3) {
            *out++ = (char)((at[1] - '0') * 64 + (at[2] - '0') * 8 + (at[3] - '0'));
            at += 3;
        } else {
            *out++ = *at;
        }
    }
    *out = '\0';
    return field;
}

bool mountinfo_parse(char *line, struct mountinfo *mount)
{
    char *tail = strstr(line, " - ");
    if (!tail) {
        return false;
    }
    *tail = '\0';
    tail += strlen(" - ");
    mount->type = strsep(&tail, " ");
    mount->source = strsep(&tail, " ");
    mount->options = strsep(&tail, "\n");
    const char *id = strsep(&line, " ");
    strsep(&line, " ");
    mount->device = strsep(&line, " ");
    char *top = strsep(&line, " ");
    char *point = strsep(&line, " ");
    if (!point || !mount->options) {
        return false;
    }
    mount->top = unescape(top);
    mount->point = unescape(point);
    return number_parse_u64(id, &mount->id);
}
