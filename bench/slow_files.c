/* Preloaded, this stands in for a shared file system: each call that may ask the server takes a
 * millisecond more. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SLOWLY(name, ...)                                                                          \
    (nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL),                                      \
     (__extension__(__typeof__(name) *) dlsym(RTLD_NEXT, #name))(__VA_ARGS__))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return SLOWLY(open, path, flags, mode);
}

ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
    return SLOWLY(pread, fd, buffer, size, offset);
}

int stat(const char *path, struct stat *about)
{
    return SLOWLY(stat, path, about);
}

int lstat(const char *path, struct stat *about)
{
    return SLOWLY(lstat, path, about);
}

int scandir(const char *path, struct dirent ***entries, int (*choose)(const struct dirent *),
            int (*compare)(const struct dirent **, const struct dirent **))
{
    return SLOWLY(scandir, path, entries, choose, compare);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
