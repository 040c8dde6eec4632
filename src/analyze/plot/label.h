/* Users' text, made safe and cut to fit. */
#ifndef TIMEM_PLOT_LABEL_H
#define TIMEM_PLOT_LABEL_H

#include "timem/base/wording.h"

#define LABEL_SIZE 256

/* Valid UTF-8 without control characters. */
struct label {
    char text[LABEL_SIZE];
};

/* From any bytes, or NULL. */
struct label label_of(const char *string);
struct label label_printf(const char *format, ...) PRINTF_LIKE(1, 2);

/* A label's text in at most `columns`, ending in dots if it had to be cut. */
struct label label_fit(const char *text, size_t columns);

/* With '?' for each character beyond ASCII. */
struct label label_in_ascii(const char *text);

/* Appends a label's text, escaped for an element or a quoted attribute of HTML or SVG. */
void label_add_markup(struct text *out, const char *text);

#endif
