/* From a pid to a socket, through /proc alone, so that no registry can go stale. */
#include "timem/control/control.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A socket that accepts connections, in the Flags column of /proc/net/unix. */
#define LISTENING "00010000"

struct search {
    pid_t pid;
    bool has_control_thread;
    struct text *path;
};

static void check_thread(void *context, int tid)
{
    struct search *search = context;
    char file[64];
    char name[32];
    snprintf(file, sizeof file, "/proc/%d/task/%d/comm", (int)search->pid, tid);
    fd_read_file(file, name, sizeof name);
    search->has_control_thread |= strcmp(name, CONTROL_THREAD_NAME "\n") == 0;
}

static void find_listening_path(struct search *search, const char *inode)
{
    char file[64];
    snprintf(file, sizeof file, "/proc/%d/net/unix", (int)search->pid);
    FILE *table = fopen(file, "re");
    if (!table) {
        return;
    }
    for (char line[512]; !search->path->length && fgets(line, sizeof line, table);) {
        char flags[16];
        char number[24];
        int path_start = 0;
        if (sscanf(line, "%*s %*s %*s %15s %*s %*s %23s %n", flags, number, &path_start) == 2 &&
            strcmp(flags, LISTENING) == 0 && strcmp(number, inode) == 0) {
            text_add_bytes(search->path, line + path_start, strcspn(line + path_start, "\n"));
        }
    }
    fclose(table);
}

static void check_descriptor(void *context, int fd)
{
    struct search *search = context;
    char file[64];
    char target[64] = {0};
    char inode[24];
    snprintf(file, sizeof file, "/proc/%d/fd/%d", (int)search->pid, fd);
    if (readlink(file, target, sizeof target - 1) > 0 &&
        sscanf(target, "socket:[%23[0-9]]", inode) == 1) {
        find_listening_path(search, inode);
    }
}

static bool check_process(pid_t pid, struct text *path)
{
    struct search search = {.pid = pid, .path = path};
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d/task", (int)pid);
    fd_list_numbers(folder, check_thread, &search);
    if (search.has_control_thread) {
        snprintf(folder, sizeof folder, "/proc/%d/fd", (int)pid);
        fd_list_numbers(folder, check_descriptor, &search);
    }
    return path->length > 0;
}

/* A timem that started with children of its own leaves the recording to a forked child. */
static bool check_recorder(pid_t pid, struct text *path)
{
    char file[64];
    char children[4096];
    snprintf(file, sizeof file, "/proc/%d/task/%d/children", (int)pid, (int)pid);
    if (fd_read_file(file, children, sizeof children) < 0) {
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
