#include "sink.h"

#include "timem/base/fd.h"
#include "timem/base/text.h"
#include "timem/recording/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool writer_name_is_stream(const char *name)
{
    struct stat status;
    /* /dev/shm is an ordinary folder, and a favourite for scratch files. */
    return (starts_with(name, "/dev/") && !starts_with(name, "/dev/shm/")) || fd_named(name) >= 0 ||
           (stat(name, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)));
}

static int open_stream(struct sink *sink)
{
    int inherited = fd_named(sink->path);
    if (inherited >= 0) {
        sink->fd = fd_copy_inherited(inherited);
        return sink->fd < 0 ? sink->fd : 0;
    }
    sink->fd = open(sink->path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (sink->fd >= 0) {
        return 0;
    }
    int error = -errno;
    struct stat status;
    bool awaits_reader =
        error == -ENXIO && stat(sink->path, &status) == 0 && S_ISFIFO(status.st_mode);
    return awaits_reader ? 0 : error;
}

int sink_open(struct sink *sink, const char *name)
{
    *sink = (struct sink){.fd = -1, .is_stream = writer_name_is_stream(name)};
    char folder[PATH_MAX];
    struct text path = {0};
    if (*name != '/' && getcwd(folder, sizeof folder)) {
        text_printf(&path, "%s/", folder);
    }
    text_add(&path, name);
    sink->path = path.data;
    if (path.failed) {
        return -ENOMEM;
    }
    if (sink->is_stream) {
        return open_stream(sink);
    }
    sink->fd = draft_open(&sink->draft, sink->path);
    return sink->fd < 0 ? sink->fd : 0;
}

static bool is_our_file(const struct sink *sink, const struct stat *other)
{
    struct stat ours;
    return fstat(sink->fd, &ours) == 0 && ours.st_dev == other->st_dev &&
           ours.st_ino == other->st_ino;
}

/* A draft's descriptor never learns the name: lsof would call the recording deleted, and whoever
 * watches the folder would not hear of its growth. */
static void reopen_by_name(struct sink *sink)
{
    struct stat named;
    int fd = open(sink->path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && fstat(fd, &named) == 0 && is_our_file(sink, &named)) {
        close(sink->fd);
        sink->fd = fd;
    } else {
        fd_close(&fd);
    }
}

int sink_publish(struct sink *sink)
{
    bool was_nameless = !sink->draft.temporary;
    int error = draft_publish(&sink->draft, sink->fd, sink->path);
    if (!error && was_nameless) {
        reopen_by_name(sink);
    }
    return error;
}

int sink_write(struct sink *sink, off_t offset, const char *data, size_t size, size_t *written)
{
    *written = 0;
    if (sink->fd < 0 && (sink->fd = open(sink->path, O_WRONLY | O_APPEND | O_CLOEXEC)) < 0) {
        return -errno;
    }
    while (*written < size) {
        const char *rest = data + *written;
        size_t left = size - *written;
        ssize_t moved = sink->is_stream ? write(sink->fd, rest, left)
                                        : pwrite(sink->fd, rest, left, offset + (off_t)*written);
        if (moved >= 0) {
            *written += (size_t)moved;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = sink->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return -errno;
        }
    }
    return 0;
}

static int copy_file(int from, int to, void (*progressed)(void *), void *context)
{
    char block[64 * 1024];
    for (off_t offset = 0;;) {
        ssize_t size = pread(from, block, sizeof block, offset);
        if (size <= 0) {
            return size < 0 ? -errno : 0;
        }
        int error = fd_write_all(to, block, (size_t)size);
        if (error) {
            return error;
        }
        offset += size;
        progressed(context);
    }
}

int sink_restore(struct sink *sink, void (*progressed)(void *), void *context)
{
    struct stat named;
    if (sink->is_stream || (stat(sink->path, &named) == 0 && is_our_file(sink, &named))) {
        return 0;
    }
    int copy = draft_open(&sink->draft, sink->path);
    if (copy < 0) {
        return copy;
    }
    int error = copy_file(sink->fd, copy, progressed, context);
    close(sink->fd);
    sink->fd = copy;
    error = error ? error : sink_publish(sink);
    return error ? error : 1;
}

int sink_close(struct sink *sink)
{
    int error = sink->fd >= 0 && close(sink->fd) != 0 ? -errno : 0;
    draft_discard(&sink->draft);
    free(sink->path);
    *sink = (struct sink){.fd = -1};
    return error;
}
