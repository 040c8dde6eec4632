#include "timem/base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool number_scan_u64(const char **cursor, uint64_t *value)
{
    const char *at = *cursor;
    while (*at == ' ' || *at == '\t') {
        at++;
    }
    if (!is_digit(*at)) {
        return false;
    }
    uint64_t sum = 0;
    for (; is_digit(*at); at++) {
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, *at - '0', &sum)) {
            return false;
        }
    }
    *value = sum;
    *cursor = at;
    return true;
}

bool number_parse_u64(const char *string, uint64_t *value)
{
    uint64_t scanned;
    if (!is_digit(*string) || !number_scan_u64(&string, &scanned) || *string) {
        return false;
    }
    *value = scanned;
    return true;
}

bool number_parse_i64(const char *string, int64_t *value)
{
    bool negative = *string == '-';
    uint64_t size;
    if (!number_parse_u64(string + negative, &size) || size > (uint64_t)INT64_MAX + negative) {
        return false;
    }
    *value = (int64_t)(negative ? 0 - size : size);
    return true;
}

bool number_parse_real(const char *string, double *value)
{
    if (!*string || string[strspn(string, "0123456789+-.eE")]) {
        return false;
    }
    char *end;
    double parsed = strtod(string, &end);
    if (*end || !isfinite(parsed)) {
        return false;
    }
    *value = parsed;
    return true;
}

bool number_parse_bool(const char *string, bool *value)
{
    static const char *const words[2][7] = {{"0", "off", "false", "no", "n", "f", ""},
                                            {"1", "on", "true", "yes", "y", "t", "t"}};
    for (size_t truth = 0; truth < 2; truth++) {
        for (size_t i = 0; i < ARRAY_LENGTH(words[0]); i++) {
            if (strcasecmp(string, words[truth][i]) == 0) {
                *value = truth;
                return true;
            }
        }
    }
    return false;
}

size_t number_format_u64(char *out, uint64_t value)
{
    /* Two digits at a time halve the divisions, each of which waits for the last. */
    size_t length = 1;
    for (uint64_t limit = 10; length < 20 && value >= limit; limit *= 10) {
        length++;
    }
    char *at = out + length;
    *at = '\0';
    for (; value >= 10; value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        *--at = (char)('0' + pair % 10);
        *--at = (char)('0' + pair / 10);
    }
    if (at > out) {
        *out = (char)('0' + value);
    }
    return length;
}

size_t number_format_i64(char *out, int64_t value)
{
    if (value >= 0) {
        return number_format_u64(out, (uint64_t)value);
    }
    *out = '-';
    return 1 + number_format_u64(out + 1, 0 - (uint64_t)value);
}

size_t number_format_real(char *out, double value)
{
    if (!isfinite(value)) {
        return (size_t)snprintf(out, NUMBER_SIZE, "null");
    }
    /* Most of timem's reals are short decimals, which need neither printf nor strtod. */
    double millionths = value * 1e6;
    if (millionths >= 0 && millionths < 1e15 && (double)(uint64_t)millionths / 1e6 == value) {
        return number_format_ratio(out, (uint64_t)millionths, 1000000);
    }
    size_t length = (size_t)snprintf(out, NUMBER_SIZE, "%.15g", value);
    if (strtod(out, NULL) != value) {
        length = (size_t)snprintf(out, NUMBER_SIZE, "%.17g", value);
    }
    if (!strpbrk(out, ".e")) {
        memcpy(out + length, ".0", sizeof ".0");
        length += 2;
    }
    return length;
}

size_t number_format_ratio(char *out, uint64_t value, uint64_t divisor)
{
    size_t places = 0;
    uint64_t rest = divisor;
    for (; rest >= 10 && rest % 10 == 0; rest /= 10) {
        places++;
    }
    if (rest != 1 || places > 18) {
        return number_format_real(out, (double)value / (double)divisor);
    }
    size_t length = number_format_u64(out, value / divisor);
    /* Adding the divisor keeps the fraction's leading zeros; its own digit becomes the point. */
    size_t point = length;
    length += number_format_u64(out + point, value % divisor + divisor);
    out[point] = '.';
    while (out[length - 1] == '0') {
        length--;
    }
    if (length == point + 1) {
        out[length++] = '0';
    }
    out[length] = '\0';
    return length;
}
