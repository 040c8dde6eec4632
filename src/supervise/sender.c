#include "timem/supervise/sender.h"

#include "timem/base/number.h"
#include "timem/base/procfs.h"

#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <string.h>

/* Enough for a loop of kill() calls. Meanwhile a signal for the group can overtake this one. */
#define SHORT_WAIT_NS NS_PER_MS

/* On a busy machine, waking timem can cost the sender its CPU in the middle of such a loop. So a
 * sender that is ready to run is waited for until it has run for this long. */
#define SENDER_CPU_NS NS_PER_MS
#define RETRY_NS NS_PER_MS

/* Slurm, PBS, Grid Engine, LSF, HTCondor, Flux and systemd. A name only sets how long to wait:
 * whether such a daemon signals every process depends on how the site has set it up. */
static bool is_daemon(const char *name)
{
    static const char *const patterns[] = {"slurmstepd*", "slurmd",   "pbs_mom", "sge_*",   "res",
                                           "sbatchd",     "condor_*", "flux-*",  "systemd*"};
    for (size_t i = 0; i < ARRAY_LENGTH(patterns); i++) {
        if (fnmatch(patterns[i], name, 0) == 0) {
            return true;
        }
    }
    return false;
}

static uint64_t read_cpu_ns(pid_t pid)
{
    return clock_read_ns(clock_of_process(pid, EXACT_TOTAL));
}

struct sender sender_identify(pid_t pid)
{
    struct sender sender = {.pid = pid, .kind = SENDER_ORDINARY, .cpu_ns = read_cpu_ns(pid)};
    struct procfs_stat stat;
    if (pid > 0 && procfs_read_stat(pid, &stat)) {
        if (is_daemon(stat.name)) {
            sender.kind = SENDER_DAEMON;
        } else if (strcmp(stat.name, "timeout") == 0) {
            sender.kind = SENDER_TIMEOUT;
        }
    } else if (pid <= 0 || (kill(pid, 0) != 0 && errno == EPERM)) {
        /* A pid namespace or hidepid hides the scheduler's daemon from the job. */
        sender.kind = SENDER_DAEMON;
    }
    return sender;
}

static bool awaits_cpu(const struct sender *sender)
{
    struct procfs_stat stat;
    return procfs_read_stat(sender->pid, &stat) && stat.state == 'R' &&
           read_cpu_ns(sender->pid) - sender->cpu_ns < SENDER_CPU_NS;
}

uint64_t sender_time_left(const struct sender *sender, uint64_t waited_ns, bool is_pressed)
{
    uint64_t wait_ns =
        sender->kind == SENDER_DAEMON && !is_pressed ? SENDER_LONG_WAIT_NS : SHORT_WAIT_NS;
    if (waited_ns < wait_ns) {
        return wait_ns - waited_ns;
    }
    return waited_ns < SENDER_LONG_WAIT_NS && awaits_cpu(sender) ? RETRY_NS : 0;
}
