#include "timem/base/duration.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

#include <string.h>

static uint64_t take_unit(const char **cursor)
{
    static const struct {
        const char *name;
        uint64_t ns;
    } units[] = {{"ns", 1},
                 {"us", NS_PER_US},
                 {"ms", NS_PER_MS},
                 {"s", NS_PER_S},
                 {"min", 60 * NS_PER_S},
                 {"m", 60 * NS_PER_S},
                 {"hours", 3600 * NS_PER_S},
                 {"hour", 3600 * NS_PER_S},
                 {"h", 3600 * NS_PER_S},
                 {"days", 86400 * NS_PER_S},
                 {"day", 86400 * NS_PER_S},
                 {"d", 86400 * NS_PER_S},
                 {"weeks", 604800 * NS_PER_S},
                 {"week", 604800 * NS_PER_S},
                 {"w", 604800 * NS_PER_S}};
    *cursor += **cursor == ' ';
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
        size_t length = strlen(units[i].name);
        if (strncmp(*cursor, units[i].name, length) == 0) {
            *cursor += length + ((*cursor)[length] == ' ');
            return units[i].ns;
        }
    }
    return 0;
}

static bool take_amount(const char **cursor, double *amount)
{
    char digits[NUMBER_SIZE] = "";
    size_t length = strspn(*cursor, "0123456789.");
    memcpy(digits, *cursor, length < sizeof digits ? length : 0);
    *cursor += length;
    return number_parse_real(digits, amount);
}

bool duration_parse(const char *text, uint64_t *ns)
{
    bool has_units = text[strspn(text, "0123456789.:")];
    double sum = 0;
    for (int fields = 1;; fields++) {
        double amount;
        if (!take_amount(&text, &amount)) {
            return false;
        }
        uint64_t unit = has_units ? take_unit(&text) : NS_PER_S;
        if (unit == 0 || (!has_units && fields > 3)) {
            return false;
        }
        sum = sum * (has_units ? 1 : 60) + amount * (double)unit;
        if (!*text) {
            *ns = sum < 0x1p63 ? (uint64_t)(sum + 0.5) : INT64_MAX;
            return true;
        }
        text += !has_units;
    }
}
