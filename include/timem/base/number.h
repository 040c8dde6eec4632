/* Numbers to and from text. No program here calls setlocale, so the point is always '.'. */
#ifndef TIMEM_NUMBER_H
#define TIMEM_NUMBER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Holds whatever a number_format function writes, with its NUL. */
#define NUMBER_SIZE 40

/* These take the whole string or fail: no spaces, trailing text, NaN or infinity. */
bool number_parse_u64(const char *string, uint64_t *value);
bool number_parse_i64(const char *string, int64_t *value);
bool number_parse_real(const char *string, double *value);
bool number_parse_bool(const char *string, bool *value);

/* Skips blanks, reads digits and moves `cursor` past them. Fails without digits or on overflow. */
bool number_scan_u64(const char **cursor, uint64_t *value);

/* These return the length. A real always has a point or an exponent; it is "null" if not finite. */
size_t number_format_u64(char *out, uint64_t value);
size_t number_format_i64(char *out, int64_t value);
size_t number_format_real(char *out, double value);

/* value / divisor as a real; exact where the divisor is a power of ten. */
size_t number_format_ratio(char *out, uint64_t value, uint64_t divisor);

/* For people, to about three digits: "1.50 GiB", "2m 05s", "12.3 M". */
struct human {
    char text[NUMBER_SIZE];
};
struct human human_bytes(double bytes);
struct human human_duration(double ns);
struct human human_count(double count);

static inline uint64_t u64_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t u64_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* a - b, but not below zero. */
static inline uint64_t u64_excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* Rounds down, and stays in range whatever a recording held. NaN gives 0. */
static inline uint64_t u64_of_real(double value)
{
    return value > 0 ? (uint64_t)(value < 0x1p62 ? value : 0x1p62) : 0;
}

/* Rounds up; `parts` is not 0. */
static inline uint64_t u64_divide_up(uint64_t amount, uint64_t parts)
{
    return amount / parts + (amount % parts > 0);
}

#endif
