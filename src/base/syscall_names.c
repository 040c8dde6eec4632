#include "timem/base/syscall_names.h"

#include "timem/base/number.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#define UNKNOWN_PREFIX "syscall_"

/* Arrays rather than pointers, which would each need a relocation at start-up. */
static const char names[][SYSCALL_NAME_SIZE] = {
#include "src/base/syscall_names.inc"
};

const char *syscall_name(long number)
{
    bool known = number >= 0 && (size_t)number < ARRAY_LENGTH(names) && names[number][0];
    return known ? names[number] : NULL;
}

struct syscall_label syscall_label_of(long number)
{
    struct syscall_label label;
    if (syscall_name(number)) {
        memcpy(label.text, names[number], sizeof label.text);
    } else {
        snprintf(label.text, sizeof label.text, UNKNOWN_PREFIX "%ld", number);
    }
    return label;
}

struct syscall_label syscall_label_of_32_bit(long number)
{
    struct syscall_label label;
    snprintf(label.text, sizeof label.text, "syscall32_%ld", number);
    return label;
}

long syscall_number(const char *name)
{
    for (size_t number = 0; *name && number < ARRAY_LENGTH(names); number++) {
        if (strcmp(names[number], name) == 0) {
            return (long)number;
        }
    }
    uint64_t number;
    bool is_label = strncmp(name, UNKNOWN_PREFIX, strlen(UNKNOWN_PREFIX)) == 0 &&
                    number_parse_u64(name + strlen(UNKNOWN_PREFIX), &number) && number <= INT_MAX;
    return is_label ? (long)number : -1;
}
