#include "timem/supervise.h"

#include "timem/procfs.h"

#include <sys/wait.h>
#include <unistd.h>

#define REPORTS_PER_CALL 64

/* A tracer hears of every thread's exit, but the usage goes to the real parent. */
static bool is_own_child(const struct reaper *reaper, pid_t pid)
{
    struct procfs_stat stat;
    return !reaper->traced || pid == reaper->command ||
           (procfs_read_stat(pid, &stat) && stat.parent == getpid() && stat.threads == 1);
}

static void collect_exit(struct reaper *reaper, pid_t pid)
{
    bool is_ours = is_own_child(reaper, pid);
    if (is_ours) {
        reaper->before_reap(reaper->context, pid);
    }
    int status;
    struct rusage usage;
    if (wait4(pid, &status, WNOHANG | __WALL, &usage) != pid) {
        return;
    }
    if (is_ours) {
        reaper->after_reap(reaper->context, pid, &usage);
    }
    if (reaper->traced) {
        reaper->traced(reaper->context, pid, status);
    }
    if (pid == reaper->command && !reaper->command_ended) {
        reaper->command_ended = true;
        reaper->command_stopped = false;
        reaper->command_status = status;
    }
}

/* Without WEXITED, so that a process that has died since the peek is left for collect_exit. */
static void collect_change(struct reaper *reaper, pid_t pid)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)pid, &info, WSTOPPED | WCONTINUED | WNOHANG | __WALL) != 0 ||
        !info.si_pid) {
        return;
    }
    bool stopped = info.si_code == CLD_STOPPED;
    if (reaper->traced && info.si_code == CLD_TRAPPED) {
        stopped = reaper->traced(reaper->context, pid, W_STOPCODE(info.si_status)) != 0;
    }
    if (pid == reaper->command && !reaper->command_ended) {
        reaper->command_stopped = stopped;
    }
}

bool reap_collect(struct reaper *reaper)
{
    for (int i = 0; i < REPORTS_PER_CALL; i++) {
        /* Only a peek: a zombie's last reading must come before its reap. */
        siginfo_t info = {0};
        int options = WEXITED | WSTOPPED | WCONTINUED | WNOHANG | WNOWAIT | __WALL;
        reaper->childless = waitid(P_ALL, 0, &info, options) != 0;
        if (reaper->childless || !info.si_pid) {
            return false;
        }
        if (info.si_code == CLD_EXITED || info.si_code == CLD_KILLED ||
            info.si_code == CLD_DUMPED) {
            collect_exit(reaper, info.si_pid);
        } else {
            collect_change(reaper, info.si_pid);
        }
    }
    return true;
}
