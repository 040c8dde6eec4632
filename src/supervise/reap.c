#include "timem/supervise/supervise.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"

#include <sys/wait.h>
#include <unistd.h>

/* Other threads' children are timem's helpers. */
#define THE_JOB (__WALL | __WNOTHREAD)

#define REPORTS_PER_CALL 64
#define TRACED_REPORTS_PER_CALL 1024
#define POLL_NS (50 * NS_PER_US)
#define POLL_PENALTY_MAX 256
#define LONE_TURNS_TO_POLL 8

struct report {
    pid_t tid;
    int status;
};

/* Only a peek: a zombie's last reading must come before its reap. False if nothing is waiting. */
static bool peek(struct reaper *reaper, int options, siginfo_t *info)
{
    *info = (siginfo_t){0};
    options |= WEXITED | WSTOPPED | WNOHANG | WNOWAIT | THE_JOB;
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
        reaper->command_stop_signal = 0;
        reaper->command_status = *status;
        reaper->command_usage = *usage;
    }
    return true;
}

static void note_stopped(struct reaper *reaper, pid_t pid, int stop_signal)
{
    if (pid == reaper->command && !reaper->command_ended) {
        reaper->command_stop_signal = stop_signal;
        reaper->stop_is_new = stop_signal != 0;
    }
}

static void reap_own(struct reaper *reaper, pid_t pid)
{
    int status;
    struct rusage usage;
    reaper->before_reap(reaper->context, pid);
    if (take_exit(reaper, pid, &status, &usage)) {
        reaper->after_reap(reaper->context, pid, &usage);
    }
}

static bool collect_untraced(struct reaper *reaper)
{
    for (int i = 0; i < REPORTS_PER_CALL; i++) {
        siginfo_t info;
        if (!peek(reaper, WCONTINUED, &info)) {
            return false;
        }
        if (is_exit(&info)) {
            reap_own(reaper, info.si_pid);
        } else if (take_change(&info, WCONTINUED)) {
            note_stopped(reaper, info.si_pid, info.si_code == CLD_STOPPED ? info.si_status : 0);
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

/* The other kind of stop is that of a child that the tracer has let go. */
static bool is_for_tracer(struct reaper *reaper, const siginfo_t *info)
{
    if (info->si_code == CLD_STOPPED) {
        note_stopped(reaper, info->si_pid, info->si_status);
    }
    return info->si_code == CLD_TRAPPED;
}

static bool take_any_stop(struct reaper *reaper, struct report *report)
{
    siginfo_t info = {0};
    bool taken = waitid(P_ALL, 0, &info, WSTOPPED | WNOHANG | THE_JOB) == 0 && info.si_pid &&
                 is_for_tracer(reaper, &info);
    *report = (struct report){info.si_pid, W_STOPCODE(info.si_status)};
    return taken;
}

/* Most of a traced call's cost is our going to sleep and being woken, and a thread that was just
 * resumed mostly stops again at once: so poll for a moment. That is waste if calls are rare or the
 * thread needs our CPU, so each poll in vain doubles the number that are left out. */
static bool poll_for_stop(struct reaper *reaper, struct report *report)
{
    uint64_t deadline = clock_boot_ns() + POLL_NS;
    bool waited = false;
    while (!take_any_stop(reaper, report)) {
        if (!reaper->expects_stop) {
            return false;
        }
        if (clock_boot_ns() > deadline) {
            reaper->poll_penalty =
                (unsigned)u64_min(2 * reaper->poll_penalty + 1, POLL_PENALTY_MAX);
            reaper->polls_to_skip = reaper->poll_penalty;
            return false;
        }
        waited = true;
    }
    reaper->poll_penalty /= waited ? 2 : 1;
    return true;
}

/* Only while one thread makes all the calls: several can put our CPU to better use. */
static void plan_next_poll(struct reaper *reaper, const struct report *reports, size_t count)
{
    reaper->expects_stop = false;
    if (count == 0) {
        return;
    }
    if (count > 1 || reports[0].tid != reaper->lone_tid) {
        reaper->lone_tid = reports[0].tid;
        reaper->polls_to_skip = (unsigned)u64_max(reaper->polls_to_skip, LONE_TURNS_TO_POLL);
    }
    if (reaper->polls_to_skip > 0) {
        reaper->polls_to_skip--;
    } else {
        reaper->expects_stop = true;
    }
}

/* The kernel offers threads in a fixed order, so none is resumed until all have been heard: the
 * first would otherwise keep the others waiting. They are then resumed in one burst, since waking a
 * CPU that has gone idle again costs more than reading a call. WCONTINUED is left out because it
 * would take the news from the real parent. */
static bool collect_traced(struct reaper *reaper)
{
    struct report reports[TRACED_REPORTS_PER_CALL];
    size_t count = poll_for_stop(reaper, &reports[0]);
    /* Stops need no peek, and are nearly all there is. Half the room is left for exits. */
    while (count > 0 && count < TRACED_REPORTS_PER_CALL / 2 &&
           take_any_stop(reaper, &reports[count])) {
        count++;
    }
    size_t tries = count;
    for (siginfo_t info; tries < TRACED_REPORTS_PER_CALL && peek(reaper, 0, &info); tries++) {
        struct report *report = &reports[count];
        report->tid = info.si_pid;
        if (is_exit(&info)) {
            count += take_traced_exit(reaper, report->tid, &report->status);
        } else if (take_change(&info, 0) && is_for_tracer(reaper, &info)) {
            report->status = W_STOPCODE(info.si_status);
            count++;
        }
    }
    for (size_t i = 0; i < count; i++) {
        int stop_signal = reaper->traced(reaper->context, reports[i].tid, reports[i].status);
        note_stopped(reaper, reports[i].tid, stop_signal);
    }
    for (size_t i = 0; i < count; i++) {
        reaper->resume(reaper->context, reports[i].tid, reports[i].status);
    }
    plan_next_poll(reaper, reports, count);
    return reaper->expects_stop || tries == TRACED_REPORTS_PER_CALL;
}

bool reap_collect(struct reaper *reaper)
{
    return reaper->traced ? collect_traced(reaper) : collect_untraced(reaper);
}
