#include "host_list.h"

#include "timem/base/number.h"

#include <ctype.h>
#include <string.h>

/* Matches the ranges after a '[' with the host's next digits, and moves past both. A range keeps
 * the width of its first number, so "08-10" has 09 and not 9. */
static bool take_number(const char **list, const char **host)
{
    size_t digits = strspn(*host, "0123456789");
    bool is_padded = digits > 1 && **host == '0';
    uint64_t number = 0;
    bool has_number = digits > 0 && number_scan_u64(host, &number);
    bool found = false;
    while (isdigit((unsigned char)**list)) {
        size_t width = strspn(*list, "0123456789");
        uint64_t low = 0;
        if (!number_scan_u64(list, &low)) {
            return false;
        }
        uint64_t high = low;
        if (**list == '-' && (++*list, !number_scan_u64(list, &high))) {
            return false;
        }
        found |= low <= number && number <= high && (is_padded ? digits == width : digits >= width);
        *list += **list == ',';
    }
    bool is_closed = **list == ']';
    *list += is_closed;
    return has_number && found && is_closed;
}

bool host_list_has(const char *list, const char *host)
{
    while (*list) {
        const char *rest = host;
        bool matches = true;
        while (*list && *list != ',') {
            char letter = *list++;
            matches &= letter == '[' ? take_number(&list, &rest) : *rest && *rest++ == letter;
        }
        if (matches && !*rest) {
            return true;
        }
        list += *list == ',';
    }
    return false;
}
