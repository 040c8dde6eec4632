#include "timem/supervise.h"

#include "timem/procfs.h"

#include <sys/wait.h>
#include <unistd.h>

#define REPORTS_PER_CALL 64
#define TRACED_REPORTS_PER_CALL 1024

struct report {
    pid_t tid;
    int status;
};

/* Only a peek: a zombie's last reading must come before its reap. False if nothing is waiting. */
static bool peek(struct reaper *reaper, int options, siginfo_t *info)
{
    *info = (siginfo_t){0};
    options |= WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL;
    reaper->childless = waitid(P_ALL, 0, info, options) != 0;
    return !reaper->childless && info->si_pid;
}

static bool is_exit(const siginfo_t *info)
{
    return info->si_code == CLD_EXITED || info->si_code == CLD_KILLED ||
           info->si_code == CLD_DUMPED;
}

/* Without WEXITED, so that a process that has died since the peek is left for the next. */
static bool take_change(siginfo_t *info, int options)
{
    pid_t pid = info->si_pid;
    info->si_pid = 0;
    return waitid(P_PID, (id_t)pid, info, options | WSTOPPED | WNOHANG | __WALL) == 0 &&
           info->si_pid;
}

static bool take_exit(struct reaper *reaper, pid_t pid, int *status, struct rusage *usage)
{
    if (wait4(pid, status, WNOHANG | __WALL, usage) != pid) {
        return false;
    }
    if (pid == reaper->command && !reaper->command_ended) {
        reaper->command_ended = true;
        reaper->command_stopped = false;
        reaper->command_status = *status;
    }
    return true;
}

static void note_stopped(struct reaper *reaper, pid_t pid, bool stopped)
{
    if (pid == reaper->command && !reaper->command_ended) {
        reaper->command_stopped = stopped;
    }
}

static bool reap_own(struct reaper *reaper, pid_t pid, int *status)
{
    struct rusage usage;
    reaper->before_reap(reaper->context, pid);
    bool reaped = take_exit(reaper, pid, status, &usage);
    if (reaped) {
        reaper->after_reap(reaper->context, pid, &usage);
    }
    return reaped;
}

static bool collect_untraced(struct reaper *reaper)
{
    for (int i = 0; i < REPORTS_PER_CALL; i++) {
        siginfo_t info;
        if (!peek(reaper, WCONTINUED, &info)) {
            return false;
        }
        if (is_exit(&info)) {
            reap_own(reaper, info.si_pid, &(int){0});
        } else if (take_change(&info, WCONTINUED)) {
            note_stopped(reaper, info.si_pid, info.si_code == CLD_STOPPED);
        }
    }
    return true;
}

/* A dying process gives up its memory first, and its children, to us, a little later. */
static bool may_be_own_child(const struct reaper *reaper, pid_t tid)
{
    struct procfs_stat stat;
    struct procfs_stat parent;
    if (tid == reaper->command || !procfs_read_stat(tid, &stat)) {
        return true;
    }
    return stat.threads == 1 && (stat.parent == getpid() ||
                                 !procfs_read_stat(stat.parent, &parent) || !parent.stack_start);
}

/* A tracer hears of every thread's exit, and its wait then only hands the zombie on to the real
 * parent, who gets the usage. That parent can become us at any moment, so only the kernel's account
 * of our children tells for sure whether we reaped one. */
static bool take_traced_exit(struct reaper *reaper, pid_t tid, int *status)
{
    struct rusage before = {0};
    struct rusage after = {0};
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &before);
    if (may_be_own_child(reaper, tid)) {
        reaper->before_reap(reaper->context, tid);
    }
    if (!take_exit(reaper, tid, status, &usage)) {
        return false;
    }
    getrusage(RUSAGE_CHILDREN, &after);
    if (after.ru_nvcsw != before.ru_nvcsw || after.ru_minflt != before.ru_minflt) {
        reaper->after_reap(reaper->context, tid, &usage);
    }
    return true;
}

/* The kernel offers threads in a fixed order, so none is resumed until all have been heard: the
 * first would otherwise keep the others waiting. WCONTINUED is left out because it would take the
 * news from the real parent. */
static bool collect_traced(struct reaper *reaper)
{
    struct report reports[TRACED_REPORTS_PER_CALL];
    size_t count = 0;
    size_t tries = 0;
    for (siginfo_t info; tries < TRACED_REPORTS_PER_CALL && peek(reaper, 0, &info); tries++) {
        struct report *report = &reports[count];
        report->tid = info.si_pid;
        if (is_exit(&info)) {
            count += take_traced_exit(reaper, report->tid, &report->status);
        } else if (take_change(&info, 0) && info.si_code == CLD_TRAPPED) {
            report->status = W_STOPCODE(info.si_status);
            count++;
        }
    }
    for (size_t i = 0; i < count; i++) {
        int stop_signal = reaper->traced(reaper->context, reports[i].tid, reports[i].status);
        note_stopped(reaper, reports[i].tid, stop_signal != 0);
    }
    return tries == TRACED_REPORTS_PER_CALL;
}

bool reap_collect(struct reaper *reaper)
{
    return reaper->traced ? collect_traced(reaper) : collect_untraced(reaper);
}
