/* From a pid to a socket, through /proc alone, so that no registry can go stale. */
#include "timem/control/control.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct search {
    pid_t pid;
    bool has_control_thread;
    struct text *path;
};

static void check_thread(void *context, int tid)
{
    struct search *search = context;
    char name[32];
    fd_read_file(procfs_path(search->pid, "task/%d/comm", tid).text, name, sizeof name);
    search->has_control_thread |= strcmp(name, CONTROL_THREAD_NAME "\n") == 0;
}

/* Of the descriptors for sockets, only the one that holds the socket's file links to a path. */
static void check_descriptor(void *context, int fd)
{
    struct search *search = context;
    struct procfs_path file = procfs_path(search->pid, "fd/%d", fd);
    char first;
    struct stat about;
    if (!search->path->length && readlink(file.text, &first, 1) == 1 && first == '/' &&
        stat(file.text, &about) == 0 && S_ISSOCK(about.st_mode)) {
        text_add(search->path, file.text);
    }
}

static bool check_process(pid_t pid, struct text *path)
{
    struct search search = {.pid = pid, .path = path};
    fd_list_numbers(procfs_path(pid, "task").text, check_thread, &search);
    if (search.has_control_thread) {
        fd_list_numbers(procfs_path(pid, "fd").text, check_descriptor, &search);
    }
    return path->length > 0;
}

/* A timem that started with children of its own leaves the recording to a forked child. */
static bool check_recorder(pid_t pid, struct text *path)
{
    char children[4096];
    if (fd_read_file(procfs_path(pid, "task/%d/children", (int)pid).text, children,
                     sizeof children) < 0) {
        return false;
    }
    const char *cursor = children;
    for (uint64_t child; number_scan_u64(&cursor, &child);) {
        struct procfs_stat stat;
        if (procfs_read_stat((pid_t)child, &stat) && stat.never_execed &&
            check_process((pid_t)child, path)) {
            return true;
        }
    }
    return false;
}

bool control_find(pid_t pid, struct text *path)
{
    if (check_process(pid, path) || check_recorder(pid, path)) {
        return true;
    }
    for (struct procfs_stat stat; procfs_read_stat(pid, &stat) && stat.parent > 0;) {
        pid = stat.parent;
        if (check_process(pid, path)) {
            return true;
        }
    }
    return false;
}
