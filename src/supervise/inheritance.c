#include "timem/supervise/supervise.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"

#include <fcntl.h>
#include <unistd.h>

static const int faults[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};

void inheritance_take(struct inheritance *inheritance, sigset_t *blocked)
{
    sigfillset(blocked);
    for (size_t i = 0; i < ARRAY_LENGTH(faults); i++) {
        sigdelset(blocked, faults[i]);
    }
    sigprocmask(SIG_BLOCK, blocked, &inheritance->mask);
    /* With SIGCHLD ignored, the kernel would discard the command's status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance->sigchld);

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0) {
            open("/dev/null", O_RDWR | O_CLOEXEC);
        }
    }
}

void inheritance_block_faults(sigset_t *blocked)
{
    sigfillset(blocked);
    sigprocmask(SIG_BLOCK, blocked, NULL);
}

/* A POSIX lock survives an exec but not a fork, so one taken for the job now depends on us. */
static bool holds_posix_lock(int fd)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_pid == getpid();
}

static void close_if_inherited(void *context, int fd)
{
    (void)context;
    if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0 && !holds_posix_lock(fd)) {
        close(fd);
    }
}

static void lift_soft_limit(int resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur != limit.rlim_max) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(resource, &limit);
    }
}

void inheritance_lift_limits(void)
{
    lift_soft_limit(RLIMIT_NOFILE);
    lift_soft_limit(RLIMIT_CPU);
}

void inheritance_close_streams(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null >= 0) {
        dup3(null, STDIN_FILENO, O_CLOEXEC);
        dup3(null, STDOUT_FILENO, O_CLOEXEC);
        close(null);
    }
}

void inheritance_close_descriptors(void)
{
    if (fd_list_numbers("/proc/self/fd", close_if_inherited, NULL) != 0) {
        for (int fd = 0; fd < FD_SETSIZE; fd++) {
            close_if_inherited(NULL, fd);
        }
    }
}

void signal_when_readable(int fd)
{
    fcntl(fd, F_SETSIG, SIGNAL_INTERNAL);
    fcntl(fd, F_SETOWN, getpid());
    fcntl(fd, F_SETFL, O_ASYNC | O_NONBLOCK);
}
