/* JSON's numbers and strings, in text that ends with a NUL and SCANNER_PADDING bytes. They are most
 * of a recording, so they are taken eight characters at a time, and inline. */
#ifndef TIMEM_JSON_TOKENS_H
#define TIMEM_JSON_TOKENS_H

#include "scanner.h"

#include <endian.h>
#include <string.h>

/* Past this, any digits give zero or an overflow. */
#define EXPONENT_MAX 9999

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* The first character is the lowest byte. */
static inline uint64_t eight_at(const char *at)
{
    uint64_t eight;
    memcpy(&eight, at, sizeof eight);
    return le64toh(eight);
}

/* The lowest bit of the result lies in the first byte that is below `limit`. */
static inline uint64_t bytes_below(uint64_t eight, unsigned char limit)
{
    return (eight - EACH_BYTE(limit)) & ~eight & EACH_BYTE(0x80);
}

/* The next quote, backslash or control character. */
static inline const char *token_plain_end(const char *at)
{
    for (;; at += 8) {
        uint64_t eight = eight_at(at);
        uint64_t found = bytes_below(eight, ' ') | bytes_below(eight ^ EACH_BYTE('"'), 1) |
                         bytes_below(eight ^ EACH_BYTE('\\'), 1);
        if (found) {
            return at + __builtin_ctzll(found) / 8;
        }
    }
}

/* Joins neighbouring digits to pairs, then to fours, and then to one number. */
static inline uint64_t value_of_eight(uint64_t digits)
{
    digits = (10 * digits + (digits >> 8)) & 0x00ff00ff00ff00ff;
    digits = (100 * digits + (digits >> 16)) & 0x0000ffff0000ffff;
    return (10000 * digits + (digits >> 32)) & 0xffffffff;
}

/* Digits that no longer fit only count for their place. */
static inline const char *add_digits(const char *at, struct decimal *number, bool fraction)
{
    static const uint32_t powers[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    for (; number->digits < UINT64_MAX / 1000000000; at += 8) {
        uint64_t digits = eight_at(at) ^ EACH_BYTE('0');
        uint64_t over_nine = ((digits + EACH_BYTE(6)) | digits) & EACH_BYTE(0xf0);
        if (over_nine) {
            int count = __builtin_ctzll(over_nine) / 8;
            uint64_t zero_padded = digits << 8 << (56 - 8 * count);
            number->digits = powers[count] * number->digits + value_of_eight(zero_padded);
            number->exponent -= count * fraction;
            return at + count;
        }
        number->digits = powers[8] * number->digits + value_of_eight(digits);
        number->exponent -= 8 * fraction;
    }
    for (; is_digit(*at); at++) {
        if (number->digits < UINT64_MAX / 10) {
            number->digits = 10 * number->digits + (uint64_t)(*at - '0');
            number->exponent -= fraction;
        } else {
            number->exponent += !fraction;
        }
    }
    return at;
}

static inline const char *add_exponent(const char *at, struct decimal *number)
{
    bool negative = *at == '-';
    int exponent = 0;
    for (at += negative || *at == '+'; is_digit(*at); at++) {
        exponent = exponent < EXPONENT_MAX ? 10 * exponent + (*at - '0') : exponent;
    }
    number->exponent += negative ? -exponent : exponent;
    return at;
}

/* Moves past a number, but for its sign. False if it stops where a digit must come. */
static inline bool token_number(const char **cursor, struct decimal *number)
{
    *number = (struct decimal){.state = DECIMAL_VALID};
    const char *at = *cursor;
    bool has_digits = is_digit(*at);
    if (has_digits) {
        at = *at == '0' ? at + 1 : add_digits(at, number, false);
    }
    if (has_digits && *at == '.') {
        at = add_digits(at + 1, number, true);
        has_digits = is_digit(at[-1]);
    }
    if (has_digits && (*at == 'e' || *at == 'E')) {
        at = add_exponent(at + 1, number);
        has_digits = is_digit(at[-1]);
    }
    *cursor = at;
    return has_digits;
}

#endif
