#include "call.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"

#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

int blocked_call_peek(pid_t pid, pid_t tid, struct blocked_call *call)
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
    /* The line ends with the stack pointer and the program counter. */
    const char *last = strrchr(line, ' ');
    const char *stack = last ? memrchr(line, ' ', (size_t)(last - line)) : NULL;
    call->is_32_bit = sizeof(long) > sizeof(uint32_t) && stack &&
                      (strtoull(stack, NULL, 16) | strtoull(last, NULL, 16)) <= UINT32_MAX;
    for (size_t i = 0; i < ARRAY_LENGTH(call->arguments); i++) {
        char *end;
        call->arguments[i] = strtoull(cursor, &end, 16);
        cursor = end;
    }
    return 0;
}

int blocked_call_read(pid_t pid, pid_t tid, struct blocked_call *call)
{
    char identity[EI_NIDENT];
    int error = blocked_call_peek(pid, tid, call);
    if (!error && call->is_32_bit) {
        call->is_32_bit =
            fd_read_file(procfs_path(tid, "exe").text, identity, sizeof identity) > EI_CLASS &&
            identity[EI_CLASS] == ELFCLASS32;
    }
    return error;
}
