#include "timem/supervise/supervise.h"

#include "timem/base/clock.h"
#include "timem/base/procfs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ANCESTORS_MAX 4096

/* How long a command may take to tidy the terminal between Ctrl-Z and its stop. */
#define STOP_GRACE_NS (5 * NS_PER_S)

static bool is_from_process(const siginfo_t *info)
{
    return info->si_code == SI_USER || info->si_code == SI_QUEUE || info->si_code == SI_TKILL;
}

bool relay_is_own(const siginfo_t *info)
{
    if (is_from_process(info)) {
        return info->si_pid == getpid();
    }
    return info->si_signo == SIGXCPU || info->si_signo == SIGXFSZ || info->si_signo == SIGPIPE;
}

bool relay_is_from_job(const struct relay *relay, const siginfo_t *info)
{
    pid_t pid = is_from_process(info) ? info->si_pid : 0;
    if (pid == relay->command) {
        return true;
    }
    struct procfs_stat stat;
    for (int depth = 0; depth < ANCESTORS_MAX && pid > 1 && procfs_read_stat(pid, &stat); depth++) {
        if (stat.parent == getpid()) {
            return true;
        }
        pid = stat.parent;
    }
    return false;
}

static bool is_slurm(const siginfo_t *info)
{
    struct procfs_stat stat;
    if (procfs_read_stat(info->si_pid, &stat)) {
        return strcmp(stat.name, "slurmstepd") == 0;
    }
    /* hidepid, or a container's pid namespace, hides the sender. */
    bool still_there = info->si_pid == 0 || getpgid(info->si_pid) >= 0;
    return still_there && info->si_uid == 0 && getuid() != 0 && getenv("SLURM_JOB_ID");
}

static bool is_pending(int signal_number)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, signal_number);
}

/* Slurm signals every process of a step. The exception is a batch script, here one that ended in
 * `exec timem`: it alone gets what is sent with --batch. The end of a job, which goes to all, is a
 * CONT and then a TERM. */
static bool slurm_signalled_all(struct relay *relay, const siginfo_t *info)
{
    if (getenv("SLURM_STEP_ID") || !relay->leads_group) {
        return true;
    }
    if (info->si_signo == SIGCONT) {
        relay->slurm_continued_ns = clock_boot_ns();
        return true;
    }
    return info->si_signo == SIGTERM &&
           (is_pending(SIGCONT) || clock_boot_ns() - relay->slurm_continued_ns < NS_PER_S);
}

static bool is_stop(int signal_number)
{
    return signal_number == SIGTSTP || signal_number == SIGTTIN || signal_number == SIGTTOU;
}

/* The kernel sends a hang-up, and a CONT with it, to the session's leader alone. */
static bool went_to_group(const struct relay *relay, const siginfo_t *info)
{
    int number = info->si_signo;
    if (info->si_code != SI_KERNEL) {
        return false;
    }
    if (number == SIGHUP || number == SIGCONT) {
        return !relay->leads_session;
    }
    return number == SIGINT || number == SIGQUIT || number == SIGWINCH || is_stop(number);
}

/* Bare, a command that makes itself a group leader, as `timeout` does, would stay in the shell's
 * foreground group. Under timem it has left that group, and the terminal no longer reaches it. */
static bool relay_to_own_group(const struct relay *relay, int signal_number)
{
    return relay->leads_group && getpgid(relay->command) == relay->command &&
           kill(-relay->command, signal_number) == 0;
}

static bool is_stopped(pid_t pid)
{
    struct procfs_stat stat;
    return !procfs_read_stat(pid, &stat) || stat.state == 'T' || stat.state == 't';
}

bool relay_signal(struct relay *relay, const siginfo_t *info)
{
    int number = info->si_signo;
    bool ends_job_control_stop = number == SIGCONT && relay->has_resumed;
    if (is_stop(number) || number == SIGCONT) {
        relay->stop_signal = number == SIGCONT ? 0 : number;
        relay->stop_ns = clock_boot_ns();
        relay->has_resumed = false;
    }
    if (went_to_group(relay, info)) {
        return relay_to_own_group(relay, number);
    }
    if (ends_job_control_stop) {
        /* `fg` continues the whole group. */
        return is_stopped(relay->command) &&
               (relay_to_own_group(relay, number) || kill(relay->command, number) == 0);
    }
    if (!(relay->forwarded >> (number - 1) & 1)) {
        return false;
    }
    if (relay_is_from_job(relay, info) ||
        (is_from_process(info) && is_slurm(info) && slurm_signalled_all(relay, info))) {
        return false;
    }
    if (info->si_code == SI_QUEUE) {
        return sigqueue(relay->command, number, info->si_value) == 0;
    }
    return kill(relay->command, number) == 0;
}

void relay_follow_stop(struct relay *relay)
{
    int number = relay->stop_signal;
    if (number && clock_boot_ns() - relay->stop_ns < STOP_GRACE_NS) {
        relay->stop_signal = 0;
        relay->has_resumed = true;
        mirror_stop(number);
    }
}
