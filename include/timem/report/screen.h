/* Paragraphs, for text that is put together without a document. */
#ifndef TIMEM_SCREEN_H
#define TIMEM_SCREEN_H

#include "timem/report/render.h"

/* Sets the next part off with an empty line, unless the last one had nothing to say. */
struct text *screen_next_part(struct text *out);

/* Takes back the empty line that no part followed. */
void screen_finish(struct text *out);

#endif
