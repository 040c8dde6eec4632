#include "probe.h"

#include "../waits/call.h"
#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/syscall_names.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

/* A new descriptor gets the lowest free number, which is usually above those that stay open. */
#define HIGHEST_DESCRIPTORS 4

struct descriptors {
    int highest[HIGHEST_DESCRIPTORS];
    size_t seen;
};

static void keep_descriptor(void *context, int fd)
{
    struct descriptors *list = context;
    list->highest[list->seen++ % HIGHEST_DESCRIPTORS] = fd;
}

struct descriptor_info {
    uint64_t offset;
    unsigned long flags;
};

static struct descriptor_info read_info(pid_t pid, int fd)
{
    char text[128];
    fd_read_file(procfs_path(pid, "fdinfo/%d", fd).text, text, sizeof text);
    const char *flags = strstr(text, "\nflags:");
    return flags ? (struct descriptor_info){strtoull(text + strlen("pos:"), NULL, 10),
                                            strtoul(flags + strlen("\nflags:"), NULL, 8)}
                 : (struct descriptor_info){0};
}

/* A file that is read or written beyond this offset is not small. */
#define SMALL_FILE_BYTES (256 * 1024)

struct open_files probe_open_files(pid_t pid)
{
    struct descriptors list = {0};
    struct open_files files = {0};
    fd_list_numbers(procfs_path(pid, "fd").text, keep_descriptor, &list);
    for (size_t i = 0; i < u64_min(list.seen, HIGHEST_DESCRIPTORS); i++) {
        char path[512];
        if (fd_read_link(procfs_path(pid, "fd/%d", list.highest[i]).text, path, sizeof path) <= 0 ||
            *path != '/') {
            continue;
        }
        struct descriptor_info info = read_info(pid, list.highest[i]);
        files.has_directory |= (info.flags & O_DIRECTORY) != 0;
        uint64_t hash = 0;
        for (const char *at = path; *at; at++) {
            hash = hash * 31 + (unsigned char)*at;
        }
        files.hash += hash;
        files.small_hash += info.flags & O_DIRECTORY || info.offset < SMALL_FILE_BYTES ? hash : 0;
    }
    return files;
}

/* The link is read first, because asking a file for an attribute could block. */
static bool is_tcp_socket(pid_t pid, int fd)
{
    struct procfs_path link = procfs_path(pid, "fd/%d", fd);
    char text[32];
    return fd_read_link(link.text, text, sizeof text) > 0 && strncmp(text, "socket:", 7) == 0 &&
           getxattr(link.text, "system.sockprotoname", text, sizeof text) >= 3 &&
           strncmp(text, "TCP", 3) == 0;
}

static bool has_tcp_socket(pid_t pid)
{
    struct descriptors list = {0};
    fd_list_numbers(procfs_path(pid, "fd").text, keep_descriptor, &list);
    for (size_t i = 0; i < u64_min(list.seen, HIGHEST_DESCRIPTORS); i++) {
        if (is_tcp_socket(pid, list.highest[i])) {
            return true;
        }
    }
    return false;
}

/* `patterns` ends with NULL. */
static bool is_one_of(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0) {
        patterns++;
    }
    return *patterns;
}

#define IS_ONE_OF(name, ...) is_one_of(name, (const char *const[]){__VA_ARGS__, NULL})

static enum wait_kind sort_storage_wait(pid_t pid, const char *name, int fd)
{
    if (IS_ONE_OF(name, "f*sync", "msync", "sync*") ||
        (IS_ONE_OF(name, "write*", "pwrite*") && read_info(pid, fd).flags & O_DSYNC)) {
        return WAIT_SYNC;
    }
    return IS_ONE_OF(name, "open*", "creat", "*stat", "statx", "*fstatat*", "*access*", "getdents*",
                     "unlink*", "mkdir*", "rmdir", "rename*")
               ? WAIT_FILES
               : WAIT_OTHER;
}

struct thread_wait probe_wait(const struct thread_view *thread)
{
    struct blocked_call call;
    if (blocked_call_peek(thread->pid, thread->tid, &call) != 0) {
        return (struct thread_wait){WAIT_UNKNOWN, 0};
    }
    const char *name = call.is_in_call && !call.is_32_bit ? syscall_name((long)call.number) : NULL;
    struct thread_wait wait = {WAIT_OTHER, UINT64_MAX};
    int fd = (int)call.arguments[0];
    if (!name) {
        return wait;
    }
    if (IS_ONE_OF(name, "recv*", "read", "readv")) {
        wait.kind = is_tcp_socket(thread->pid, fd) ? WAIT_SOCKET : WAIT_OTHER;
    } else if (IS_ONE_OF(name, "*poll*", "*select*") && has_tcp_socket(thread->pid)) {
        /* That is how Python and Java wait for a socket that has a time limit. */
        int timeout_ms = (int)call.arguments[2];
        wait.kind = strcmp(name, "poll") == 0 && call.arguments[1] == 1 ? WAIT_SOCKET : WAIT_POLL;
        wait.timeout_ns = timeout_ms < 0 ? UINT64_MAX : (uint64_t)timeout_ms * NS_PER_MS;
    } else if (thread->state == 'D' || IS_ONE_OF(name, "f*sync")) {
        wait.kind = sort_storage_wait(thread->pid, name, fd);
    }
    return wait;
}
