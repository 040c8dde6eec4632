/* A growing, NUL-terminated string. Start from {0}. If memory runs out, `failed` is set and later
 * appends do nothing, so callers check once, at the end. */
#ifndef TIMEM_TEXT_H
#define TIMEM_TEXT_H

#include "timem/base/log.h"

#include <stdbool.h>
#include <stddef.h>

struct text {
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
};

/* Returns room for `size` more bytes and a NUL, or NULL. The caller adds what it used to
 * `length`. */
char *text_reserve(struct text *text, size_t size);

void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const char *bytes, size_t size);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);

/* Appends users' text, with control characters and invalid UTF-8 written as \xNN. */
void text_add_printable(struct text *text, const char *string);

/* These two take NULL, which equals only NULL and starts with nothing. */
bool text_equals(const char *a, const char *b);
bool text_has_prefix(const char *string, const char *prefix);

/* The index of `word` in the array `words`, or `otherwise`. The word and the items may be NULL. */
#define TEXT_FIND(word, words, otherwise)                                                          \
    text_find(word, words, sizeof(words) / sizeof *(words), otherwise)
#define TEXT_IS_AMONG(word, words) (TEXT_FIND(word, words, (size_t)-1) != (size_t)-1)
size_t text_find(const char *word, const char *const *words, size_t count, size_t otherwise);

/* Whether `string` ends in `suffix`, ignoring case, since a file's name may be typed in either. */
bool text_has_suffix(const char *string, const char *suffix);

/* The text as a C string: "" if it is empty, and never NULL. */
const char *text_string(const struct text *text);

/* Shortens the text and clears `failed`. */
void text_truncate(struct text *text, size_t length);
void text_free(struct text *text);

#endif
