#include "call.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"

#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Whether the thread runs 32-bit code. `line` ends with the program counter, and the program's file
 * is read only if that is low enough. */
static bool is_32_bit(pid_t tid, const char *line)
{
    const char *counter = strrchr(line, ' ');
    if (sizeof(long) == sizeof(uint32_t) || !counter || strtoull(counter, NULL, 16) > UINT32_MAX) {
        return false;
    }
    char identity[EI_NIDENT];
    return fd_read_file(procfs_path(tid, "exe").text, identity, sizeof identity) > EI_CLASS &&
           identity[EI_CLASS] == ELFCLASS32;
}

int blocked_call_read(pid_t pid, pid_t tid, struct blocked_call *call)
{
    char line[256];
    ssize_t length = fd_read_file(procfs_path(pid, "task/%d/syscall", tid).text, line, sizeof line);
    if (length < 0) {
        return (int)length;
    }
    const char *cursor = line;
    *call = (struct blocked_call){0};
    if (!number_scan_u64(&cursor, &call->number)) {
        return line[0] == '-' ? 0 : -EAGAIN;
    }
    call->is_in_call = true;
    call->is_32_bit = is_32_bit(tid, line);
    for (size_t i = 0; i < ARRAY_LENGTH(call->arguments); i++) {
        char *end;
        call->arguments[i] = strtoull(cursor, &end, 16);
        cursor = end;
    }
    return 0;
}
