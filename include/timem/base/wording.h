/* Text as people see it: how wide it is, cut to fit, and counted. */
#ifndef TIMEM_WORDING_H
#define TIMEM_WORDING_H

#include "timem/base/text.h"

#include <stdint.h>

/* The columns that printable text takes on a terminal. */
size_t wording_width(const char *text);

/* The bytes in the longest start of `text` that fits both limits and splits no character. */
size_t wording_fit(const char *text, size_t columns, size_t bytes);

/* Cuts what follows byte `start` to `columns`, of which "..." then takes the last three. */
void wording_shorten(struct text *text, size_t start, size_t columns);

/* Appends users' text, printable and shortened. */
void wording_add_short(struct text *out, const char *string, size_t columns);

/* The same for a path, which first loses its outer folders: ".../run/out.dat". */
void wording_add_path(struct text *out, const char *path, size_t columns);

/* Breaks the lines that follow byte `start` at blanks, so that they fit `columns` where their words
 * allow. What is carried over gets `indent` blanks, or more than its line began with. */
void wording_wrap(struct text *text, size_t start, size_t columns, size_t indent);

size_t wording_count_lines(const struct text *text);

/* "s" unless the count is one. */
const char *plural(uint64_t count);

#endif
