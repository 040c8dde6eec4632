/* Arguments, paths and program names are any bytes; our outputs are valid UTF-8. */
#ifndef TIMEM_UTF8_H
#define TIMEM_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The length of the character at `string`, whose code goes to `code`; 0 if it is invalid. */
size_t utf8_decode(const char *string, uint32_t *code);

bool utf8_is_valid(const char *string);

/* A copy with U+FFFD for each invalid byte, or NULL without memory. */
char *utf8_repair(const char *string);

#endif
