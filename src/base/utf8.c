#include "timem/base/utf8.h"

#include <stdlib.h>
#include <string.h>

size_t utf8_decode(const char *string, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)string;
    *code = bytes[0];
    if (*code < 0x80) {
        return 1;
    }
    if (*code < 0xc0 || *code >= 0xf8) {
        return 0;
    }
    size_t length = *code >= 0xf0 ? 4 : *code >= 0xe0 ? 3 : 2;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    int is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

bool utf8_is_valid(const char *string)
{
    while ((signed char)*string > 0) {
        string++;
    }
    uint32_t code;
    for (size_t length; *string; string += length) {
        length = utf8_decode(string, &code);
        if (length == 0) {
            return false;
        }
    }
    return true;
}

char *utf8_repair(const char *string)
{
    static const char replacement[] = "\xef\xbf\xbd";
    char *copy = malloc(strlen(string) * (sizeof replacement - 1) + 1);
    if (!copy) {
        return NULL;
    }
    char *end = copy;
    while (*string) {
        if ((unsigned char)*string < 0x80) {
            *end++ = *string++;
            continue;
        }
        uint32_t code;
        size_t length = utf8_decode(string, &code);
        end = length ? mempcpy(end, string, length)
                     : mempcpy(end, replacement, sizeof replacement - 1);
        string += length ? length : 1;
    }
    *end = '\0';
    return copy;
}
