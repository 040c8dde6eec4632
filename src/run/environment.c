#include "environment.h"

#include "timem/base/number.h"
#include "timem/model/sample.h"

#include <string.h>

const char *environment_text(char *const *environment, const char *name)
{
    size_t length = name ? strlen(name) : 0;
    for (char *const *entry = environment; name && entry && *entry; entry++) {
        /* Start-up looks for dozens of names, and comparing the first letter spares most calls of
         * strncmp. */
        if (**entry == *name && strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
            return (*entry)[length + 1] ? *entry + length + 1 : NULL;
        }
    }
    return NULL;
}

uint64_t environment_number(char *const *environment, const char *name)
{
    const char *value = environment_text(environment, name);
    uint64_t number;
    return value && number_parse_u64(value, &number) ? number : VALUE_UNKNOWN;
}
