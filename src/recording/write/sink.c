#include "sink.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/text.h"
#include "timem/recording/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <unistd.h>

/* Ten seconds of a .json recording, and more than most summaries with all their tables. */
#define RESERVED_BYTES ((off_t)128 << 10)

bool writer_name_is_stream(const char *name)
{
    struct stat status;
    /* /dev/shm is an ordinary folder, and a favourite for scratch files. */
    return (text_has_prefix(name, "/dev/") && !text_has_prefix(name, "/dev/shm/")) ||
           fd_named(name) >= 0 ||
           (stat(name, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)));
}

static int open_stream(struct sink *sink)
{
    int inherited = fd_named(sink->path.data);
    if (inherited >= 0) {
        sink->fd = fd_copy_inherited(inherited);
        return sink->fd < 0 ? sink->fd : 0;
    }
    sink->fd = open(sink->path.data, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (sink->fd >= 0) {
        return 0;
    }
    int error = -errno;
    struct stat status;
    bool awaits_reader =
        error == -ENXIO && stat(sink->path.data, &status) == 0 && S_ISFIFO(status.st_mode);
    return awaits_reader ? 0 : error;
}

int sink_open(struct sink *sink, const char *name)
{
    *sink = (struct sink){.fd = -1, .is_stream = writer_name_is_stream(name)};
    char folder[PATH_MAX];
    if (*name != '/' && getcwd(folder, sizeof folder)) {
        text_printf(&sink->path, "%s/", folder);
    }
    sink->name_from = sink->path.length;
    text_add(&sink->path, name);
    if (sink->path.failed) {
        return -ENOMEM;
    }
    if (sink->is_stream) {
        return open_stream(sink);
    }
    sink->fd = draft_open(&sink->draft, sink->path.data);
    return sink->fd < 0 ? sink->fd : 0;
}

const char *sink_name(const struct sink *sink)
{
    return text_string(&sink->path) + sink->name_from;
}

static bool are_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_our_file(const struct sink *sink, const struct stat *other)
{
    struct stat ours;
    return fstat(sink->fd, &ours) == 0 && are_same_file(&ours, other);
}

static bool is_our_file_at(const struct sink *sink, const char *path)
{
    struct stat named;
    return stat(path, &named) == 0 && is_our_file(sink, &named);
}

/* A draft's descriptor never learns the name: lsof would call the recording deleted, and whoever
 * watches the folder would not hear of its growth. On NFS it would keep an .nfs* file there. */
static void reopen_by_name(struct sink *sink)
{
    struct stat named;
    int fd = open(sink->path.data, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && fstat(fd, &named) == 0 && is_our_file(sink, &named)) {
        replacement_mark_in_use(fd);
        close(sink->fd);
        sink->fd = fd;
    } else {
        fd_close(&fd);
    }
}

void sink_drop_ballast(struct sink *sink)
{
    if (sink->has_ballast) {
        close(sink->ballast);
    }
    sink->has_ballast = false;
}

void sink_reserve_room(struct sink *sink)
{
    int error = fallocate(sink->fd, FALLOC_FL_KEEP_SIZE, 0, RESERVED_BYTES) ? errno : 0;
    sink->has_reserve = error != EOPNOTSUPP;
    /* On a full disk the ballast stays, since the job could take its room before we did. */
    if (!error) {
        sink_drop_ballast(sink);
    } else if (!sink->has_ballast) {
        fallocate(sink->fd, FALLOC_FL_KEEP_SIZE, 0, RESERVED_BYTES / 4);
    }
}

/* ext4 can take milliseconds to give reserved blocks back, which is longer than a short command.
 * Unwritten data in a file with no name holds the same room, and has no blocks yet. */
static bool add_ballast(struct sink *sink)
{
    struct statfs system;
    if (sink->has_reserve || fstatfs(sink->fd, &system) != 0 || system.f_type != EXT4_SUPER_MAGIC) {
        return false;
    }
    static const char zeros[4096];
    struct iovec pages[RESERVED_BYTES / sizeof zeros];
    for (size_t i = 0; i < ARRAY_LENGTH(pages); i++) {
        pages[i] = (struct iovec){(void *)zeros, sizeof zeros};
    }
    struct draft draft = {0};
    sink->ballast = draft_open(&draft, sink->path.data);
    sink->has_ballast = sink->ballast >= 0;
    draft_discard(&draft);
    if (sink->has_ballast && writev(sink->ballast, pages, ARRAY_LENGTH(pages)) != RESERVED_BYTES) {
        sink_drop_ballast(sink);
    }
    return sink->has_ballast;
}

const char *sink_publish(struct sink *sink)
{
    const char *fault = replacement_publish(&sink->replacement, &sink->draft, sink->fd, &sink->path,
                                            sink->name_from);
    if (!fault) {
        reopen_by_name(sink);
    }
    if (!fault && sink->replacement.header && !add_ballast(sink)) {
        sink_reserve_room(sink);
    }
    return fault;
}

void sink_confirm(struct sink *sink)
{
    draft_discard(&sink->replacement.replaced);
}

void sink_bypass_nfs_cache(struct sink *sink)
{
    struct statfs system;
    if (!sink->is_stream && fstatfs(sink->fd, &system) == 0 && system.f_type == NFS_SUPER_MAGIC) {
        fcntl(sink->fd, F_SETFL, O_DIRECT);
    }
}

void sink_abandon(const struct sink *sink)
{
    int flags = fcntl(sink->fd, F_GETFL);
    int null = flags >= 0 && (flags & O_DIRECT) ? open("/dev/null", O_RDONLY | O_CLOEXEC) : -1;
    if (null >= 0) {
        dup3(null, sink->fd, O_CLOEXEC);
        close(null);
    }
}

int sink_write(struct sink *sink, off_t offset, const char *data, size_t size, size_t *written)
{
    *written = 0;
    if (sink->fd < 0 && (sink->fd = open(sink->path.data, O_WRONLY | O_APPEND | O_CLOEXEC)) < 0) {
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

bool sink_truncate(struct sink *sink, off_t size)
{
    bool is_cut = ftruncate(sink->fd, size) == 0;
    if (sink->has_reserve && size < RESERVED_BYTES) {
        sink_reserve_room(sink);
    }
    return is_cut;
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

static bool stat_folder(const char *path, struct stat *folder)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return stat(dirname(copy), folder) == 0;
}

/* As by a run that could not see our lock. NFS keeps a deleted file as .nfs* while it is open. */
static bool was_renamed_in_folder(const struct sink *sink)
{
    char link[32];
    char now[PATH_MAX] = "";
    struct stat ours;
    struct stat old_folder;
    struct stat new_folder;
    snprintf(link, sizeof link, "/proc/self/fd/%d", sink->fd);
    return readlink(link, now, sizeof now - 1) > 0 && fstat(sink->fd, &ours) == 0 &&
           ours.st_nlink > (strstr(now, "/.nfs") ? 1U : 0U) &&
           stat_folder(sink->path.data, &old_folder) && stat_folder(now, &new_folder) &&
           are_same_file(&old_folder, &new_folder);
}

const char *sink_restore(struct sink *sink, void (*progressed)(void *), void *context)
{
    if (sink->is_stream || is_our_file_at(sink, sink->path.data) || was_renamed_in_folder(sink)) {
        return NULL;
    }
    int copy = draft_open(&sink->draft, sink->path.data);
    if (copy < 0) {
        return strerror(-copy);
    }
    struct stat ours;
    if (fstat(sink->fd, &ours) == 0) {
        draft_inherit_access(copy, &ours);
    }
    int error = copy_file(sink->fd, copy, progressed, context);
    close(sink->fd);
    sink->fd = copy;
    size_t length = sink->path.length;
    sink->replacement.accepts_other_name = true;
    const char *fault = error ? strerror(-error) : sink_publish(sink);
    if (!fault) {
        sink_confirm(sink);
    }
    if (!fault && sink->path.length == length) {
        log_warning("'%s' was removed or replaced during the run; the recording is back there",
                    sink_name(sink));
    }
    return fault;
}

/* Only our own file makes way: another run may have taken the name, even between two calls here. */
static void put_back_replaced(struct sink *sink)
{
    const char *path = sink->path.data;
    struct draft moved = {0};
    if (is_our_file_at(sink, path) && draft_withdraw(&moved, path) == 0 &&
        !is_our_file_at(sink, moved.temporary)) {
        replacement_put_back(&moved, path, sink->name_from);
    }
    draft_discard(&moved);
    replacement_put_back(&sink->replacement.replaced, path, sink->name_from);
}

int sink_close(struct sink *sink)
{
    if (sink->replacement.replaced.temporary) {
        put_back_replaced(sink);
    }
    struct stat ours;
    bool had_reserve = sink->has_reserve;
    sink_drop_ballast(sink);
    sink->has_reserve = false;
    if (had_reserve && fstat(sink->fd, &ours) == 0 && ours.st_size < RESERVED_BYTES) {
        sink_truncate(sink, ours.st_size);
    }
    int error = sink->fd >= 0 && close(sink->fd) != 0 ? -errno : 0;
    sink->fd = -1;
    return error;
}

void sink_free(struct sink *sink)
{
    sink_close(sink);
    draft_discard(&sink->draft);
    text_free(&sink->path);
    sink->name_from = 0;
}
