#include "timem/model/units.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

struct unit {
    char label[8];
    char short_name[4];
    char long_name[12];
    uint64_t scale;
};

static const struct unit timing_units[] = {
    {"nsec", "ns", "nanosecond", 1},
    {"usec", "us", "microsecond", NS_PER_US},
    {"msec", "ms", "millisecond", NS_PER_MS},
    {"csec", "cs", "centisecond", 10 * NS_PER_MS},
    {"dsec", "ds", "decisecond", 100 * NS_PER_MS},
    {"sec", "s", "second", NS_PER_S},
    {"min", "min", "minute", 60 * NS_PER_S},
    {"hr", "h", "hour", 3600 * NS_PER_S},
};

/* The labels are spelt as the original timem prints them. */
static const struct unit memory_units[] = {
    {"B", "b", "byte", 1},
    {"KB", "kb", "kilobyte", UINT64_C(1000)},
    {"MB", "mb", "megabyte", UINT64_C(1000000)},
    {"GB", "gb", "gigabyte", UINT64_C(1000000000)},
    {"TB", "tb", "terabyte", UINT64_C(1000000000000)},
    {"PB", "pb", "petabyte", UINT64_C(1000000000000000)},
    {"kib", "kib", "kibibyte", UINT64_C(1) << 10},
    {"mib", "mib", "mebibyte", UINT64_C(1) << 20},
    {"gib", "gib", "gibibyte", UINT64_C(1) << 30},
    {"tib", "tib", "tebibyte", UINT64_C(1) << 40},
    {"pib", "pib", "pebibyte", UINT64_C(1) << 50},
};

struct units units_default(void)
{
    return (struct units){
        .timing = {"sec", NS_PER_S, 16, 6, false},
        .memory = {"MB", 1000000, 16, 6, false},
        .other = {"", 1, 16, 6, false},
    };
}

static bool is_singular_or_plural(const char *name, const char *word)
{
    size_t length = strlen(word);
    return strncasecmp(name, word, length) == 0 &&
           (!name[length] || strcasecmp(name + length, "s") == 0);
}

static bool parse_unit(const char *name, const struct unit *units, size_t count,
                       struct quantity_style *style)
{
    for (const struct unit *unit = units; unit < units + count; unit++) {
        if (strcasecmp(name, unit->label) == 0 || strcasecmp(name, unit->short_name) == 0 ||
            is_singular_or_plural(name, unit->long_name)) {
            style->unit = unit->label;
            style->scale = unit->scale;
            return true;
        }
    }
    return false;
}

bool units_parse_timing(const char *name, struct quantity_style *style)
{
    return parse_unit(name, timing_units, ARRAY_LENGTH(timing_units), style);
}

bool units_parse_memory(const char *name, struct quantity_style *style)
{
    return parse_unit(name, memory_units, ARRAY_LENGTH(memory_units), style);
}

double units_size_scale(const char *suffix)
{
    struct quantity_style style;
    char binary[NUMBER_SIZE];
    snprintf(binary, sizeof binary, "%s%s", suffix, strlen(suffix) == 1 ? "ib" : "b");
    bool is_known = units_parse_memory(suffix, &style) || units_parse_memory(binary, &style);
    return is_known ? (double)style.scale : NAN;
}

bool units_parse_size(const char *text, uint64_t *bytes)
{
    char digits[NUMBER_SIZE] = "";
    size_t length = strspn(text, "0123456789.");
    memcpy(digits, text, length < sizeof digits ? length : 0);
    double amount = 0;
    bool is_number = number_parse_real(digits, &amount);
    amount *= units_size_scale(text + length + (text[length] == ' '));
    if (!is_number || !(amount < 0x1p60)) {
        return false;
    }
    *bytes = (uint64_t)(amount + 0.5);
    return true;
}

/* What "%*.*f" gives for everyday values, ties aside, at a tenth of its cost. */
static int format_fixed(char *out, int width, int precision, double value)
{
    uint64_t one = 1;
    for (int i = 0; i < precision; i++) {
        one *= 10;
    }
    uint64_t rounded = (uint64_t)(value * (double)one * 2 + 1) / 2;
    char digits[2 * NUMBER_SIZE];
    int length = (int)number_format_u64(digits, rounded / one);
    if (precision > 0) {
        number_format_u64(digits + length, rounded % one + one);
        digits[length] = '.';
        length += precision + 1;
    }
    int padding = width > length ? width - length : 0;
    memset(out, ' ', (size_t)padding);
    memcpy(out + padding, digits, (size_t)length + 1);
    return padding + length;
}

int units_format(char out[QUANTITY_SIZE], const struct quantity_style *style, double value)
{
    if (!isfinite(value)) {
        return snprintf(out, QUANTITY_SIZE, "%*s", style->width, "n/a");
    }
    if (style->scientific) {
        return snprintf(out, QUANTITY_SIZE, "%*.*e", style->width, style->precision, value);
    }
    if (value >= 0 && value < 1e9 && style->precision <= 6) {
        return format_fixed(out, style->width, style->precision, value);
    }
    return snprintf(out, QUANTITY_SIZE, "%*.*f", style->width, style->precision, value);
}
