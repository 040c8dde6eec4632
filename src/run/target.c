#include "target.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"
#include "timem/base/secrets.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FILE_BYTES 4096

static int read_whole(const char *path, struct text *text)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd;
    for (char *end; size >= 0 && (end = text_reserve(text, FILE_BYTES)) &&
                    (size = read(fd, end, FILE_BYTES)) > 0;) {
        text->length += (size_t)size;
        end[size] = '\0';
    }
    int error = size < 0 ? -errno : text->failed ? -ENOMEM : 0;
    fd_close(&fd);
    return error;
}

/* Reads a /proc file of NUL-separated words. If it has none, the list gets `fallback`, which may be
 * NULL. */
static int read_words(struct words *words, pid_t id, const char *name, const char *fallback)
{
    struct text *text = &words->text;
    int error = read_whole(procfs_path(id, "%s", name).text, text);
    /* A process that sets its own title pads it with NULs. */
    size_t length = text->length;
    while (length > 0 && !text->data[length - 1]) {
        length--;
    }
    text_truncate(text, length);
    text_add(text, length == 0 && fallback ? fallback : "");
    size_t count = 1;
    for (size_t at = 0; at < text->length; at++) {
        count += !text->data[at];
    }
    words->list = calloc(count + 1, sizeof *words->list);
    for (size_t i = 0, at = 0; words->list && at < text->length; i++) {
        words->list[i] = text->data + at;
        at += strlen(text->data + at) + 1;
    }
    return words->list && !text->failed ? error : -ENOMEM;
}

static void free_words(struct words *words)
{
    text_free(&words->text);
    free(words->list);
}

static bool read_stat(const struct target *target, struct procfs_stat *stat)
{
    char text[FILE_BYTES];
    return fd_read_text(target->stat_fd, text, sizeof text) > 0 && procfs_parse_stat(text, stat);
}

/* When only the main thread has left, the state is Z and the process runs on. */
bool target_is_alive(const struct target *target)
{
    struct procfs_stat stat;
    return read_stat(target, &stat) && stat.state != 'X' && stat.threads > (stat.state == 'Z');
}

static void note_thread(void *context, int tid)
{
    *(pid_t *)context = tid;
}

static bool shares_cgroup(pid_t id)
{
    char its[FILE_BYTES];
    char ours[FILE_BYTES];
    return fd_read_file(procfs_path(id, "cgroup").text, its, sizeof its) > 0 &&
           fd_read_file("/proc/self/cgroup", ours, sizeof ours) > 0 && strcmp(its, ours) == 0;
}

static int read_description(struct target *target, const struct procfs_stat *stat)
{
    /* The files of a main thread that has left show nothing. */
    pid_t id = target->pid;
    if (stat->state == 'Z') {
        fd_list_numbers(procfs_path(target->pid, "task").text, note_thread, &id);
    }
    char input[PATH_MAX];
    fd_read_link(procfs_path(id, "fd/0").text, input, PATH_MAX);
    fd_read_link(procfs_path(id, "cwd").text, target->folder, PATH_MAX);
    target->has_terminal =
        strstr(input, "/dev/pts/") == input || strstr(input, "/dev/tty") == input;
    target->shares_cgroup = shares_cgroup(id);
    int error = read_words(&target->environment, id, "environ", NULL);
    struct words command = {0};
    error = error ? error : read_words(&command, id, "cmdline", *stat->name ? stat->name : "?");
    target->command = error ? NULL : secrets_mask_list(command.list);
    free_words(&command);
    return error || target->command ? error : -ENOMEM;
}

static void find_fault(struct target *target, struct text *fault)
{
    char status[FILE_BYTES];
    struct procfs_stat stat;
    uint64_t group;
    uint64_t uid;
    if (!read_stat(target, &stat) ||
        fd_read_file(procfs_path(target->pid, "status").text, status, sizeof status) <= 0 ||
        !fd_find_value(status, "Tgid:", &group) || !fd_find_value(status, "Uid:", &uid)) {
        bool is_hidden = sched_getscheduler(target->pid) >= 0;
        text_add(fault, is_hidden ? "/proc does not show it; is it another user's?"
                                  : "there is no such process on this node");
        return;
    }
    if (group != (uint64_t)target->pid) {
        text_printf(fault, "it is a thread; its process is %d", (int)group);
        return;
    }
    target->uid = (uid_t)uid;
    int error = read_description(target, &stat);
    if (target->pid == getpid()) {
        text_add(fault, "that is timem itself");
    } else if (!target_is_alive(target)) {
        text_add(fault, "it has ended");
    } else if ((error == -EACCES || error == -EPERM) && target->uid != getuid()) {
        text_add(fault, "it is another user's");
    } else if (error == -EACCES || error == -EPERM) {
        text_add(fault,
                 "Linux does not let you read it: it is setuid or not dumpable, or has another "
                 "group than yours");
    } else if (error) {
        text_add(fault, error == -ESRCH ? "it is a thread of the kernel" : strerror(-error));
    }
}

bool target_open(struct target *target, pid_t pid)
{
    *target = (struct target){.pid = pid,
                              .stat_fd = open(procfs_path(pid, "stat").text, O_RDONLY | O_CLOEXEC)};
    struct text fault = {0};
    find_fault(target, &fault);
    bool is_open = fault.length == 0 && !fault.failed;
    if (!is_open) {
        log_error("cannot attach to %d: %s", (int)pid, text_string(&fault));
    }
    text_free(&fault);
    return is_open;
}

void target_close(struct target *target)
{
    fd_close(&target->stat_fd);
    free(target->command);
    free_words(&target->environment);
}
