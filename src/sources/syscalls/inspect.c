#include "inspect.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#define SMALLEST_PAGE 4096

static void release(struct inspected *slot)
{
    if (slot->tid) {
        fd_close(&slot->comm);
        fd_close(&slot->descriptors);
    }
    slot->tid = 0;
}

static struct inspected *slot_of(struct inspector *inspector, pid_t tid)
{
    struct inspected *slot = &inspector->slots[tid % INSPECTOR_SLOTS];
    if (slot->tid != tid) {
        release(slot);
        *slot = (struct inspected){tid, -1, -1};
    }
    return slot;
}

static int keep_open(int *fd, pid_t tid, const char *name, int flags)
{
    if (*fd < 0) {
        *fd = open(procfs_path(tid, "%s", name).text, flags | O_CLOEXEC);
    }
    return *fd < 0 ? -errno : 0;
}

int inspect_comm(struct inspector *inspector, pid_t tid, char comm[COMM_SIZE])
{
    struct inspected *slot = slot_of(inspector, tid);
    int result = keep_open(&slot->comm, tid, "comm", O_RDONLY);
    ssize_t length = result < 0 ? result : fd_read_text(slot->comm, comm, COMM_SIZE);
    if (length <= 0) {
        return length < 0 ? (int)length : -ESRCH;
    }
    comm[length - 1] = '\0';
    return 0;
}

static int read_link(int folder, const char *name, struct text *path)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(folder, name, target, sizeof target);
    if (length < 0) {
        return -errno;
    }
    text_truncate(path, 0);
    text_add_bytes(path, target, (size_t)length);
    return path->failed ? -ENOMEM : 0;
}

int inspect_descriptor(struct inspector *inspector, pid_t tid, int fd, struct text *path)
{
    if (fd == AT_FDCWD) {
        return read_link(AT_FDCWD, procfs_path(tid, "cwd").text, path);
    }
    if (fd < 0) {
        return -ENOENT;
    }
    struct inspected *slot = slot_of(inspector, tid);
    int result = keep_open(&slot->descriptors, tid, "fd", O_PATH | O_DIRECTORY);
    char name[NUMBER_SIZE];
    number_format_u64(name, (uint64_t)fd);
    return result < 0 ? result : read_link(slot->descriptors, name, path);
}

void inspect_forget(struct inspector *inspector, pid_t tid)
{
    struct inspected *slot = &inspector->slots[tid % INSPECTOR_SLOTS];
    if (slot->tid == tid) {
        release(slot);
    }
}

void inspect_close(struct inspector *inspector)
{
    for (size_t i = 0; i < INSPECTOR_SLOTS; i++) {
        release(&inspector->slots[i]);
    }
}

int inspect_memory(pid_t tid, uint64_t address, void *buffer, size_t size)
{
    struct iovec local = {buffer, size};
    struct iovec remote = {(void *)(uintptr_t)address, size};
    ssize_t copied = process_vm_readv(tid, &local, 1, &remote, 1, 0);
    if (copied < 0) {
        return -errno;
    }
    return (size_t)copied == size ? 0 : -EFAULT;
}

/* Reads a page at a time, because the next page may not be mapped. */
int inspect_string(pid_t tid, uint64_t address, char *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t piece = u64_min(size - done, SMALLEST_PAGE - (address + done) % SMALLEST_PAGE);
        int result = inspect_memory(tid, address + done, buffer + done, piece);
        if (result < 0 || memchr(buffer + done, '\0', piece)) {
            return result;
        }
        done += piece;
    }
    return -ENAMETOOLONG;
}

int inspect_status(pid_t tid, struct thread_status *ids)
{
    char status[512];
    ssize_t length = fd_read_file(procfs_path(tid, "status").text, status, sizeof status);
    uint64_t pid;
    uint64_t parent;
    uint64_t tracer;
    if (!fd_find_value(status, "Tgid:", &pid) || !fd_find_value(status, "PPid:", &parent) ||
        !fd_find_value(status, "TracerPid:", &tracer)) {
        return length < 0 ? (int)length : -EINVAL;
    }
    *ids = (struct thread_status){(pid_t)pid, (pid_t)parent, (pid_t)tracer};
    return 0;
}
