#include "report_file.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/worker.h"
#include "timem/recording/writer.h"
#include "timem/supervise/supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_PATIENCE_NS (2 * NS_PER_S)
#define LOCK_RETRY_US 2000

/* After a stall the report goes to stderr, which may be the same pipe. */
#define STDERR_PATIENCE_S 1

static int open_by_name(const char *name)
{
    const int flags = O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int fd = open(name, flags, 0666);
    if (fd < 0 && errno == ENOENT) {
        int error = fd_make_parents(name);
        if (error) {
            return error;
        }
        fd = open(name, flags, 0666);
    }
    return fd < 0 ? -errno : fd;
}

int report_file_open(struct report_file *file)
{
    const char *name = text_string(&file->name);
    int inherited = fd_named(name);
    int fd = inherited >= 0 ? fd_copy_inherited(inherited) : open_by_name(name);
    struct stat status;
    if (fd < 0) {
        /* A named pipe may have no reader yet; one can still open it before the job ends. */
        return fd == -ENXIO && stat(name, &status) == 0 && S_ISFIFO(status.st_mode) ? 0 : fd;
    }
    /* The job may delete a file, which would lose the report or, on NFS, block its folder. */
    if (inherited < 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        close(fd);
    } else {
        file->is_open = true;
        file->fd = fd;
    }
    return 0;
}

bool report_file_is(const struct report_file *file, const char *path)
{
    struct stat ours;
    struct stat other;
    return !file->is_open && stat(text_string(&file->name), &ours) == 0 &&
           stat(path, &other) == 0 && ours.st_dev == other.st_dev && ours.st_ino == other.st_ino;
}

/* Locks the file. Without a lock, appends from two NFS clients can land at the same offset. */
static bool take_turn(int fd)
{
    uint64_t deadline_ns = clock_boot_ns() + LOCK_PATIENCE_NS;
    while (fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0) {
        if (errno != EAGAIN || clock_boot_ns() > deadline_ns) {
            return false;
        }
        usleep(LOCK_RETRY_US);
    }
    return true;
}

static int append(const struct report_file *file, const struct text *report)
{
    if (file->is_open) {
        return fd_write_all(file->fd, report->data, report->length);
    }
    int fd = open_by_name(text_string(&file->name));
    if (fd < 0) {
        return fd;
    }
    off_t start = take_turn(fd) ? lseek(fd, 0, SEEK_END) : -1;
    int error = fd_write_all(fd, report->data, report->length);
    /* Remove a partly written report, since half of a number would read as a smaller one. */
    if (error && start >= 0 && lseek(fd, 0, SEEK_CUR) > start && ftruncate(fd, start) != 0) {
        log_warning("cannot remove a partly written report from the end of '%s'", file->name.data);
    }
    return close(fd) != 0 && !error ? -errno : error;
}

/* What a thread needs to append. A thread that stalls outlives its caller, and keeps this. */
struct delivery {
    struct report_file file;
    struct text report;
    int error;
    struct worker worker;
};

static void deliver(void *argument)
{
    struct delivery *delivery = argument;
    delivery->error = append(&delivery->file, &delivery->report);
}

/* No flag keeps a write to a hung file server, or to an inherited pipe, from waiting for ever. */
int report_file_append(struct report_file *file, const struct text *report)
{
    struct delivery *delivery = calloc(1, sizeof *delivery);
    if (!delivery) {
        return append(file, report);
    }
    delivery->file = (struct report_file){.is_open = file->is_open, .fd = file->fd};
    text_add(&delivery->file.name, text_string(&file->name));
    text_add_bytes(&delivery->report, report->data, report->length);
    static const struct worker_type type = {.name = "timem-append", .run = deliver};
    if (delivery->file.name.failed || delivery->report.failed ||
        worker_start(&delivery->worker, &type, delivery) != 0) {
        delivery->error = append(file, report);
    } else if (!worker_stop(&delivery->worker, WRITER_PATIENCE_S * NS_PER_S)) {
        file->is_open = false;
        mirror_exit_after(STDERR_PATIENCE_S, file->exit_status);
        return -ETIMEDOUT;
    }
    int error = delivery->error;
    text_free(&delivery->file.name);
    text_free(&delivery->report);
    free(delivery);
    return error;
}

void report_file_close(struct report_file *file)
{
    if (file->is_open) {
        close(file->fd);
    }
    text_free(&file->name);
    *file = (struct report_file){0};
}
