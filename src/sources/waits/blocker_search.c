#include "blocker_search.h"

#include "../syscalls/inspect.h"
#include "call.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The value at which glibc's threads wait for a mutex. */
#define MUTEX_CONTENDED 2

struct waiter {
    struct holders *holders;
    pid_t pid;
    pid_t tid;
    const uint64_t *arguments;
    struct blocker *blocker;
};

static bool read_target(const struct waiter *waiter, int fd, char target[PATH_MAX])
{
    return fd_read_link(procfs_path(waiter->pid, "task/%d/fd/%d", waiter->tid, fd).text, target,
                        PATH_MAX) > 0;
}

static void set_object(struct blocker *blocker, const char *object)
{
    snprintf(blocker->object, sizeof blocker->object, "%.*s", (int)sizeof blocker->object - 1,
             object);
}

/* Whether the thread sleeps in a pipe. A named pipe looks like any file, except for where in the
 * kernel the thread sleeps. */
static bool sleeps_in_pipe(const struct waiter *waiter)
{
    char place[64];
    return fd_read_file(procfs_path(waiter->pid, "task/%d/wchan", waiter->tid).text, place,
                        sizeof place) > 0 &&
           (strstr(place, "pipe_") || strstr(place, "fifo_") || strstr(place, "for_partner"));
}

static void look_at_descriptor(const struct waiter *waiter, int fd, bool writes)
{
    struct blocker *blocker = waiter->blocker;
    char target[PATH_MAX];
    if (!read_target(waiter, fd, target)) {
        return;
    }
    if (fnmatch("socket:*", target, 0) == 0) {
        blocker->kind = BLOCKER_SOCKET;
        holders_find_socket(waiter->holders, waiter->pid, target, blocker);
    } else if (fnmatch("/dev/pts/*", target, 0) == 0 || fnmatch("/dev/tty*", target, 0) == 0) {
        blocker->kind = BLOCKER_TERMINAL;
    } else if (fnmatch("pipe:*", target, 0) == 0 || (target[0] == '/' && sleeps_in_pipe(waiter))) {
        blocker->kind = BLOCKER_PIPE;
        holders_find_pipe(waiter->holders, waiter->pid, target, writes ? S_IRUSR : S_IWUSR,
                          blocker);
    } else if (target[0] == '/') {
        blocker->kind = BLOCKER_FILE;
    }
    if (target[0] == '/') {
        set_object(blocker, target);
    }
}

static void look_at_input(const struct waiter *waiter)
{
    look_at_descriptor(waiter, (int)waiter->arguments[0], false);
}

static void look_at_output(const struct waiter *waiter)
{
    look_at_descriptor(waiter, (int)waiter->arguments[0], true);
}

/* Of several descriptors, nothing tells which one matters. */
static void look_at_poll(const struct waiter *waiter)
{
    struct pollfd only;
    if (waiter->arguments[1] == 1 &&
        inspect_memory(waiter->tid, waiter->arguments[0], &only, sizeof only) == 0) {
        look_at_descriptor(waiter, only.fd, only.events & POLLOUT);
    }
}

static void look_at_name(const struct waiter *waiter, uint64_t address)
{
    char path[PATH_MAX];
    waiter->blocker->kind = sleeps_in_pipe(waiter) ? BLOCKER_PIPE : BLOCKER_FILE;
    if (inspect_string(waiter->tid, address, path, sizeof path) == 0) {
        set_object(waiter->blocker, path);
    }
}

static void look_at_path(const struct waiter *waiter)
{
    look_at_name(waiter, waiter->arguments[0]);
}

static void look_at_path_at(const struct waiter *waiter)
{
    look_at_name(waiter, waiter->arguments[1]);
}

static void look_at_lock(const struct waiter *waiter)
{
    char target[PATH_MAX];
    waiter->blocker->kind = BLOCKER_LOCK;
    read_target(waiter, (int)waiter->arguments[0], target);
    set_object(waiter->blocker, target);
    holders_find_lock(waiter->holders, waiter->pid, target, waiter->blocker);
}

static void look_at_fcntl(const struct waiter *waiter)
{
    if ((int)waiter->arguments[1] == F_SETLKW || (int)waiter->arguments[1] == F_OFD_SETLKW) {
        look_at_lock(waiter);
    }
}

static void look_at_child(const struct waiter *waiter)
{
    const uint64_t *arguments = waiter->arguments;
    pid_t child = strcmp(waiter->blocker->call, "waitid") != 0 ? (pid_t)arguments[0]
                  : arguments[0] == P_PID                      ? (pid_t)arguments[1]
                                                               : 0;
    waiter->blocker->kind = BLOCKER_CHILD;
    holders_find_child(waiter->holders, waiter->pid, child > 0 ? child : 0, waiter->blocker);
}

/* glibc keeps a mutex's owner in its third word. Other futexes have no thread's id there. */
static void look_at_futex(const struct waiter *waiter)
{
    int words[3];
    waiter->blocker->kind = BLOCKER_FUTEX;
    if ((int)waiter->arguments[2] == MUTEX_CONTENDED &&
        inspect_memory(waiter->tid, waiter->arguments[0], words, sizeof words) == 0) {
        if (access(procfs_path(waiter->pid, "task/%d", words[2]).text, F_OK) == 0 &&
            holders_name(waiter->blocker, words[2])) {
            waiter->blocker->kind = BLOCKER_LOCK;
        }
    }
}

static void look_at_timer(const struct waiter *waiter)
{
    waiter->blocker->kind = BLOCKER_TIMER;
}

static const struct {
    const char *calls;
    void (*look)(const struct waiter *waiter);
} looks[] = {
    {"@(read|readv|pread*|recv*|accept*|connect|ioctl|getdents*|fstat)", look_at_input},
    {"@(write|writev|pwrite*|send@(to|*msg)|fsync|fdatasync|ftruncate|fallocate)", look_at_output},
    {"@(poll|ppoll)", look_at_poll},
    {"@(open|stat|lstat|access|mkdir|unlink|rename|execve|chdir|statfs)", look_at_path},
    {"@(openat*|newfstatat|statx|faccessat*|mkdirat|unlinkat|renameat*)", look_at_path_at},
    {"flock", look_at_lock},
    {"fcntl", look_at_fcntl},
    {"@(wait4|waitid)", look_at_child},
    {"futex", look_at_futex},
    {"*nanosleep", look_at_timer},
};

static bool find_blocker(struct holders *holders, pid_t pid, pid_t tid, struct blocker *blocker)
{
    struct blocked_call call;
    if (blocked_call_read(pid, tid, &call) < 0 || call.number > INT_MAX) {
        return false;
    }
    *blocker = (struct blocker){.kind = BLOCKER_OTHER, .holders = VALUE_UNKNOWN};
    if (call.is_in_call) {
        struct syscall_label label = call.is_32_bit ? syscall_label_of_32_bit((long)call.number)
                                                    : syscall_label_of((long)call.number);
        memcpy(blocker->call, label.text, sizeof blocker->call);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(looks); i++) {
        if (fnmatch(looks[i].calls, blocker->call, FNM_EXTMATCH) == 0) {
            looks[i].look(&(struct waiter){holders, pid, tid, call.arguments, blocker});
        }
    }
    return true;
}

/* Ranks a thread's wait, to choose one for its process. Libraries keep threads that wait for ever
 * on a pipe or socket, so the main thread's wait comes first, unless it waits for the others or one
 * of them wants a lock or a file. */
static int weigh(const struct blocker *blocker, bool is_main)
{
    bool is_vague = blocker->kind == BLOCKER_FUTEX || blocker->kind == BLOCKER_OTHER;
    if (blocker->kind >= BLOCKER_FILE) {
        return 3 * BLOCKER_KINDS + (int)blocker->kind;
    }
    return is_vague ? is_main : (is_main ? 2 : 1) * BLOCKER_KINDS + (int)blocker->kind;
}

static void answer(struct holders *holders, struct question *question)
{
    int best = -1;
    question->tid = 0;
    for (size_t i = 0; i < question->tid_count; i++) {
        struct blocker blocker;
        pid_t tid = question->tids[i];
        if (find_blocker(holders, question->pid, tid, &blocker) &&
            weigh(&blocker, tid == question->pid) > best) {
            best = weigh(&blocker, tid == question->pid);
            question->tid = tid;
            question->blocker = blocker;
        }
    }
}

static void answer_all(void *state)
{
    struct blocker_search *search = state;
    for (size_t i = 0; i < search->question_count && !worker_is_stopping(&search->worker); i++) {
        answer(&search->holders, &search->questions[i]);
    }
    holders_forget(&search->holders);
}

static void destroy(void *state)
{
    free(((struct blocker_search *)state)->holders.processes);
    free(state);
}

int blocker_search_start(struct blocker_search **search)
{
    static const struct worker_type type = {
        .name = "timem-waits", .run = answer_all, .runs_on_request = true};
    struct blocker_search *made = calloc(1, sizeof *made);
    int error = made ? worker_start(&made->worker, &type, made) : -ENOMEM;
    if (error < 0) {
        free(made);
        return error;
    }
    *search = made;
    return 0;
}

void blocker_search_stop(struct blocker_search *search)
{
    worker_stop(&search->worker, WORKER_STOP_LIMIT_NS);
    worker_dispose(&search->worker, destroy, search);
}
