#include "image.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"

#include <stdio.h>
#include <string.h>

ssize_t image_read_file(pid_t pid, const char *file, void *buffer, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, file);
    return fd_read_file(path, buffer, size);
}

/* The auxiliary vector holds the addresses that the exec chose for the code and the stack. */
uint64_t image_identify(pid_t pid, const char *name)
{
    uint64_t words[128] = {0};
    char name_now[32];
    ssize_t length = name ? (ssize_t)strlen(name) : 0;
    if (image_read_file(pid, "auxv", words, sizeof words) <= 0 ||
        (name && (image_read_file(pid, "comm", name_now, sizeof name_now) != length + 1 ||
                  memcmp(name_now, name, (size_t)length) != 0))) {
        return 0;
    }
    uint64_t identity = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        identity = identity * 31 + words[i];
    }
    return identity;
}
