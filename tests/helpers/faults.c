/* Preloaded into timem to stand in for trouble that a test cannot cause unprivileged. The variable
 * FAULT chooses one or more:
 *
 *   full         pwrite stops at the size written in the file "space", while that file exists
 *   hog          the file "small/hog" takes every free block just before each fallocate
 *   stall        pwrite hangs while the file "stall" exists
 *   nosync       fsync says "syncing" and hangs
 *   notmpfile    the file system cannot make a file without a name, or rename with flags, like NFS
 *   nolocks      it has no locks, like Lustre without its flock option
 *   rename       rename says "renaming" on stderr, and hangs while the file "stall" exists
 *   nochildren   /proc has no `children` files
 *   cmdline      reading /proc/PID/cmdline hangs, as when that process's memory is stuck
 *   clock        the wall clock is off by the nanoseconds in the file "step", once that exists
 *   zombieio     /proc/PID/io cannot be read for a zombie, as on older kernels
 *
 * It removes itself from the environment, so the job runs without it. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static char fault[32];

__attribute__((constructor)) static void choose_fault(void)
{
    const char *name = getenv("FAULT");
    snprintf(fault, sizeof fault, "%s", name ? name : "");
    unsetenv("LD_PRELOAD");
}

static bool is_on(const char *name)
{
    return strstr(fault, name);
}

static int real_open(const char *path, int flags, int mode)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

static bool read_small(const char *path, char *text, size_t size)
{
    int fd = real_open(path, O_RDONLY, 0);
    ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
    if (fd >= 0) {
        close(fd);
    }
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static void stall(void)
{
    for (int waited = 0; access("stall", F_OK) == 0 && waited < 12000; waited++) {
        usleep(10000);
    }
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    if (is_on("stall")) {
        stall();
    }
    char text[32];
    if (is_on("full") && read_small("space", text, sizeof text)) {
        off_t room = strtol(text, NULL, 10) - offset;
        if (room <= 0) {
            errno = ENOSPC;
            return -1;
        }
        size = (size_t)room < size ? (size_t)room : size;
    }
    return syscall(SYS_pwrite64, fd, data, size, offset);
}

int fallocate(int fd, int mode, off_t offset, off_t size)
{
    int hog = is_on("hog") ? real_open("small/hog", O_WRONLY | O_CREAT, 0600) : -1;
    if (hog >= 0) {
        syscall(SYS_fallocate, hog, 0, (off_t)0, (off_t)1 << 30);
        close(hog);
    }
    return (int)syscall(SYS_fallocate, fd, mode, offset, size);
}

int fsync(int fd)
{
    if (is_on("nosync")) {
        dprintf(STDOUT_FILENO, "syncing\n");
        sleep(120);
    }
    return (int)syscall(SYS_fsync, fd);
}

int rename(const char *from, const char *to)
{
    if (is_on("rename")) {
        dprintf(STDERR_FILENO, "renaming\n");
        stall();
        /* The next call hangs too, if the test has asked for that. */
        renameat(AT_FDCWD, "stall-again", AT_FDCWD, "stall");
    }
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    if (is_on("notmpfile") && flags) {
        errno = EINVAL;
        return -1;
    }
    return (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
}

int fcntl(int fd, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    long argument = va_arg(rest, long);
    va_end(rest);
    if (is_on("nolocks") && (command == F_OFD_SETLK || command == F_OFD_GETLK)) {
        errno = ENOSYS;
        return -1;
    }
    return (int)syscall(SYS_fcntl, fd, command, argument);
}

int flock(int fd, int operation)
{
    if (is_on("nolocks")) {
        errno = ENOSYS;
        return -1;
    }
    return (int)syscall(SYS_flock, fd, operation);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    static const long long second = 1000000000;
    static _Atomic long long step;
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    char text[32];
    if (clock == CLOCK_REALTIME && is_on("clock")) {
        if (!step && read_small("step", text, sizeof text)) {
            step = strtoll(text, NULL, 10);
        }
        long long ns = now->tv_sec * second + now->tv_nsec + step;
        *now = (struct timespec){ns / second, ns % second};
    }
    return result;
}

static bool is_zombies_io(const char *path)
{
    char *end;
    long pid = strncmp(path, "/proc/", 6) == 0 ? strtol(path + 6, &end, 10) : 0;
    char stat_path[32];
    char stat[512];
    snprintf(stat_path, sizeof stat_path, "/proc/%ld/stat", pid);
    return pid > 0 && strcmp(end, "/io") == 0 && read_small(stat_path, stat, sizeof stat) &&
           strstr(stat, ") Z ");
}

int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    bool nameless = (flags & O_TMPFILE) == O_TMPFILE;
    int mode = nameless || flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    if (is_on("notmpfile") && nameless) {
        errno = EOPNOTSUPP;
        return -1;
    }
    if (is_on("nochildren") && strstr(path, "/children")) {
        errno = ENOENT;
        return -1;
    }
    if (is_on("cmdline") && strstr(path, "/cmdline")) {
        sleep(1000);
    }
    if (is_on("zombieio") && is_zombies_io(path)) {
        errno = EACCES;
        return -1;
    }
    return real_open(path, flags, mode);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
