#include "timem/report/screen.h"

#include <string.h>

struct text *screen_next_part(struct text *out)
{
    if (out->length >= 2 && strcmp(out->data + out->length - 2, "\n\n") != 0) {
        text_add(out, "\n");
    }
    return out;
}

void screen_finish(struct text *out)
{
    if (!out->failed && out->length >= 2 && strcmp(out->data + out->length - 2, "\n\n") == 0) {
        text_truncate(out, out->length - 1);
    }
}
