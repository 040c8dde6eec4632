#include "timem/base/fd.h"

#include "timem/base/number.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int fd_write_all(int fd, const void *data, size_t size)
{
    const char *rest = data;
    while (size > 0) {
        ssize_t written = write(fd, rest, size);
        if (written >= 0) {
            rest += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return -errno;
        }
    }
    return 0;
}

ssize_t fd_read_text(int fd, char *buffer, size_t size)
{
    ssize_t length = pread(fd, buffer, size - 1, 0);
    buffer[length > 0 ? length : 0] = '\0';
    return length < 0 ? -errno : length;
}

ssize_t fd_read_file(const char *path, char *buffer, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        buffer[0] = '\0';
        return -errno;
    }
    ssize_t length = fd_read_text(fd, buffer, size);
    close(fd);
    return length;
}

ssize_t fd_read_link(const char *path, char *buffer, size_t size)
{
    ssize_t length = readlink(path, buffer, size - 1);
    buffer[length > 0 ? length : 0] = '\0';
    return length < 0 ? -errno : length;
}

bool fd_find_value(const char *text, const char *key, uint64_t *value)
{
    for (const char *at = text; (at = strstr(at, key)); at++) {
        if (at == text || at[-1] == '\n') {
            at += strlen(key);
            return number_scan_u64(&at, value);
        }
    }
    return false;
}

int fd_list_numbers(const char *folder, void (*visit)(void *context, int number), void *context)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        return -errno;
    }
    _Alignas(struct dirent64) char entries[4096];
    long size;
    while ((size = syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0) {
        unsigned short length;
        for (const char *at = entries; at < entries + size; at += length) {
            memcpy(&length, at + offsetof(struct dirent64, d_reclen), sizeof length);
            uint64_t number;
            if (number_parse_u64(at + offsetof(struct dirent64, d_name), &number) &&
                number <= INT_MAX) {
                visit(context, (int)number);
            }
        }
    }
    int result = size < 0 ? -errno : 0;
    close(fd);
    return result;
}

int fd_make_parents(const char *path)
{
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s", path) >= (int)sizeof folder) {
        return -ENAMETOOLONG;
    }
    for (char *slash = folder; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (access(folder, F_OK) != 0 && mkdir(folder, 0777) != 0 && errno != EEXIST) {
            return -errno;
        }
        *slash = '/';
    }
    return 0;
}

int fd_named(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < ARRAY_LENGTH(folders); i++) {
        size_t length = strlen(folders[i]);
        uint64_t number;
        if (strncmp(path, folders[i], length) == 0 && number_parse_u64(path + length, &number) &&
            number <= INT_MAX) {
            return (int)number;
        }
    }
    return strcmp(path, "/dev/stdout") == 0   ? STDOUT_FILENO
           : strcmp(path, "/dev/stderr") == 0 ? STDERR_FILENO
                                              : -1;
}

int fd_copy_inherited(int fd)
{
    /* Descriptors that are close-on-exec are our own, not the user's. */
    if (fcntl(fd, F_GETFD) != 0 || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) {
        return -EBADF;
    }
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    return copy < 0 ? -errno : copy;
}

void fd_close(int *fd)
{
    if (*fd >= 0) {
        close(*fd);
    }
    *fd = -1;
}
