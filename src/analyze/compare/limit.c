#include "limit.h"

#include "timem/base/duration.h"
#include "timem/model/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789."

/* A counter's name may itself hold '='. */
bool limit_parse(const char *text, struct limit *limit)
{
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text) {
        return false;
    }
    *limit = (struct limit){.name_length = (size_t)(equals - text)};
    const char *value = equals + 1;
    if (!strchr(value, '%')) {
        limit->amount = value;
        return strspn(value, DIGITS) > 0;
    }
    char number[NUMBER_SIZE];
    size_t length = strlen(value) - 1;
    snprintf(number, sizeof number, "%.*s", (int)length, value);
    return length < sizeof number && value[length] == '%' &&
           number_parse_real(number, &limit->percent) && limit->percent >= -100;
}

/* NaN if the suffix does not fit. A bare time or size is refused: its % may have been forgotten. */
static double scale_of(const char *suffix, enum unit unit)
{
    static const struct {
        enum unit unit;
        const char *suffix;
        double scale;
    } scales[] = {{UNIT_COUNT, "", 1},
                  {UNIT_COUNT, "k", 1e3},
                  {UNIT_COUNT, "M", 1e6},
                  {UNIT_COUNT, "G", 1e9},
                  {UNIT_COUNT, "T", 1e12},
                  {UNIT_PERCENT, "", 1},
                  {UNIT_OTHER, "", 1},
                  {UNIT_MICROJOULES, "J", 1e6},
                  {UNIT_MICROJOULES, "kJ", 1e9},
                  {UNIT_MICROJOULES, "MJ", 1e12},
                  {UNIT_MICROJOULES, "Wh", 3.6e9},
                  {UNIT_MICROJOULES, "kWh", 3.6e12},
                  {UNIT_HERTZ, "Hz", 1},
                  {UNIT_HERTZ, "MHz", 1e6},
                  {UNIT_HERTZ, "GHz", 1e9}};
    struct quantity_style style;
    if (unit == UNIT_NS) {
        return units_parse_timing(suffix, &style) ? (double)style.scale : NAN;
    }
    if (unit == UNIT_BYTES) {
        return *suffix ? units_size_scale(suffix) : NAN;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(scales); i++) {
        /* A lower-case "m" means milli, not mega. */
        if (scales[i].unit == unit && strcasecmp(suffix, scales[i].suffix) == 0 && *suffix != 'm') {
            return scales[i].scale;
        }
    }
    return NAN;
}

bool limit_parse_amount(const char *text, enum unit unit, long double *amount)
{
    size_t length = strspn(text, DIGITS "eE+-");
    const char *suffix = text + length + (text[length] == ' ');
    uint64_t whole;
    if (unit == UNIT_NS && *suffix && duration_parse(text, &whole)) {
        *amount = whole;
        return true;
    }
    char digits[NUMBER_SIZE] = "";
    double real;
    memcpy(digits, text, length < sizeof digits ? length : 0);
    if (!number_parse_real(digits, &real) || real < 0) {
        return false;
    }
    double scale = real == 0 && !*suffix ? 1 : scale_of(suffix, unit);
    *amount = (number_parse_u64(digits, &whole) ? (long double)whole : real) * scale;
    /* In floating point, 0.7k comes out a little below 700, so the product is rounded. */
    *amount = scale > 1 ? roundl(*amount) : *amount;
    return isfinite((double)*amount);
}

const char *limit_describe_amount(enum unit unit)
{
    static const char *const examples[] = {
        [UNIT_NS] = "a time with its unit, such as 90s or 1.5h",
        [UNIT_BYTES] = "a size with its unit, such as 500M, 2G or 4096B",
        [UNIT_COUNT] = "a number, such as 8, 0.5 or 20k",
        [UNIT_PERCENT] = "a level without a sign, such as 80",
        [UNIT_MICROJOULES] = "an energy with its unit, such as 500J or 2kWh",
        [UNIT_HERTZ] = "a frequency with its unit, such as 2.4GHz",
        [UNIT_OTHER] = "a plain number"};
    return examples[unit];
}
