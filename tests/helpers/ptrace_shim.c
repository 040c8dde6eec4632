/* Preloaded into timem, this stands in for other kernels, as PTRACE_SHIM says:
 *
 *   old       PTRACE_GET_SYSCALL_INFO is unknown, as before Linux 5.3
 *   yama      ptrace is refused, and kernel.yama.ptrace_scope reads from the file `ptrace_scope` */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GET_SYSCALL_INFO 0x420e

static bool mode_is(const char *name)
{
    const char *mode = getenv("PTRACE_SHIM");
    return mode && strcmp(mode, name) == 0;
}

long ptrace(enum __ptrace_request request, ...)
{
    va_list rest;
    va_start(rest, request);
    pid_t pid = va_arg(rest, pid_t);
    void *address = va_arg(rest, void *);
    void *data = va_arg(rest, void *);
    va_end(rest);
    if (mode_is("yama") || (mode_is("old") && (int)request == GET_SYSCALL_INFO)) {
        errno = mode_is("yama") ? EPERM : EIO;
        return -1;
    }
    if (request == PTRACE_PEEKTEXT) {
        long word;
        return syscall(SYS_ptrace, request, pid, address, &word) == 0 ? word : -1;
    }
    return syscall(SYS_ptrace, request, pid, address, data);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (mode_is("yama") && strcmp(path, "/proc/sys/kernel/yama/ptrace_scope") == 0) {
        path = "ptrace_scope";
    }
    return openat(AT_FDCWD, path, flags, mode);
}
