#include "spool.h"

#include "timem/base/clock.h"
#include "timem/base/draft.h"
#include "timem/base/fd.h"
#include "timem/base/helper.h"
#include "timem/base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREPARE_PATIENCE_NS (2 * NS_PER_S)
#define REPORT_PATIENCE_NS (15 * NS_PER_S)

/* Runs `body` in a helper, and collects what it sends. False if it did not end in time. */
static bool ask_helper(void (*body)(int socket, void *folder), struct job_folder *folder,
                       uint64_t patience_ns, struct text *answer)
{
    struct helper *helper = helper_start("spool-access", body, folder);
    uint64_t deadline_ns = clock_boot_ns() + patience_ns;
    ssize_t size = -1;
    while (helper && size != 0) {
        char block[1 << 16];
        struct pollfd wanted = {.fd = helper_socket(helper), .events = POLLIN};
        struct timespec left = clock_timespec(u64_excess(deadline_ns, clock_boot_ns()));
        if (ppoll(&wanted, 1, &left, NULL) <= 0 ||
            (size = recv(wanted.fd, block, sizeof block, 0)) < 0) {
            break;
        }
        text_add_bytes(answer, block, (size_t)size);
    }
    helper_stop(helper);
    return size == 0;
}

/* Only the user can open it, and the spool's group if the spool is set-group-ID. */
static const char *claim_user_folder(const struct job_folder *folder)
{
    const char *path = folder->user_path.data;
    int error = fd_make_parents(path);
    struct stat spool;
    struct stat own;
    if (error || stat(folder->spool, &spool) != 0) {
        return strerror(error ? -error : errno);
    }
    bool is_shared = spool.st_mode & S_ISGID;
    if ((mkdir(path, is_shared ? 0750 : 0700) != 0 && errno != EEXIST) || lstat(path, &own) != 0) {
        return strerror(errno);
    }
    /* Anyone can make a name in the spool, and a folder that exists may be too open. */
    if (!S_ISDIR(own.st_mode) || own.st_uid != getuid()) {
        return "the folder with your name is not yours";
    }
    mode_t barred = is_shared && own.st_gid == spool.st_gid ? S_IWGRP | S_IRWXO : S_IRWXG | S_IRWXO;
    bool is_private = !(own.st_mode & barred) || chmod(path, own.st_mode & ~barred & ALLPERMS) == 0;
    return is_private ? NULL : strerror(errno);
}

/* Only a write shows a full disk or quota, or that the server is there. */
static const char *try_write(const struct job_folder *folder)
{
    struct text name = {0};
    struct draft draft = {0};
    text_printf(&name, "%s/test", folder->path.data);
    int fd = draft_open(&draft, text_string(&name));
    int error = fd < 0 ? fd : fd_write_all(fd, "\n", 1);
    error = fd >= 0 && close(fd) != 0 ? -errno : error;
    draft_discard(&draft);
    text_free(&name);
    return error ? strerror(-error) : NULL;
}

static void prepare(int socket, void *folder)
{
    const char *fault = claim_user_folder(folder);
    fault = fault ? fault : try_write(folder);
    fault = fault ? fault : "";
    send(socket, fault, strlen(fault) + 1, MSG_NOSIGNAL);
}

const char *spool_prepare(struct job_folder *folder)
{
    static struct text answer;
    if (!ask_helper(prepare, folder, PREPARE_PATIENCE_NS, &answer) || answer.length == 0) {
        return "it does not answer";
    }
    return *answer.data ? answer.data : NULL;
}

static void summarize(int socket, void *argument)
{
    const struct job_folder *folder = argument;
    char program[PATH_MAX + sizeof "timem-report"] = "";
    if (readlink("/proc/self/exe", program, PATH_MAX) <= 0 || dup2(socket, STDOUT_FILENO) < 0) {
        return;
    }
    for (int fd = 0; fd >= 0 && fd < STDERR_FILENO;) {
        fd = open("/dev/null", O_RDWR);
    }
    memcpy(strrchr(program, '/') + 1, "timem-report", sizeof "timem-report");
    execl(program, "timem-report", "summary", "--", folder->path.data, (char *)NULL);
}

const char *spool_summarize(struct job_folder *folder, struct text *report)
{
    size_t before = report->length;
    if (!ask_helper(summarize, folder, REPORT_PATIENCE_NS, report)) {
        return "it took too long";
    }
    return report->length > before ? NULL : "timem-report is missing, or found no recording";
}
