#include "timem/supervise/supervise.h"

#include "timem/base/fd.h"
#include "timem/supervise/relay.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void follow(pid_t recorder)
{
    for (int status; waitpid(recorder, &status, WNOHANG | WUNTRACED) > 0;) {
        if (!WIFSTOPPED(status)) {
            mirror_exit(status);
        }
        mirror_stop(WSTOPSIG(status));
    }
    /* The recorder has followed the command out of the group. */
    if (getpgid(recorder) == recorder) {
        setpgid(0, 0);
    }
}

static _Noreturn void serve(pid_t recorder, int signals, const sigset_t *blocked)
{
    inheritance_close_streams();
    inheritance_close_descriptors();
    while (true) {
        siginfo_t info;
        if (sigwaitinfo(blocked, &info) < 0 || relay_is_own(&info)) {
            continue;
        }
        if (info.si_signo == SIGCHLD) {
            follow(recorder);
            continue;
        }
        fd_write_all(signals, &info, sizeof info);
        if (info.si_signo == SIGCONT) {
            kill(recorder, SIGCONT);
        }
    }
}

int split_off_recorder(const struct config *config, const sigset_t *blocked)
{
    siginfo_t any_child;
    int ends[2];
    if (waitid(P_ALL, 0, &any_child, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 ||
        pipe2(ends, O_CLOEXEC) != 0) {
        return -1;
    }
    pid_t front = getpid();
    pid_t recorder = fork();
    if (recorder > 0) {
        close(ends[0]);
        command_line_hide(config);
        serve(recorder, ends[1], blocked);
    }
    close(ends[1]);
    if (recorder < 0) {
        close(ends[0]);
        return -1;
    }
    /* Whoever kills timem means the recorder too. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != front) {
        _exit(EXIT_TIMEM_FAILED);
    }
    signal_when_readable(ends[0]);
    return ends[0];
}
