#include "witness.h"

#include "timem/base/procfs.h"
#include "timem/supervise/relay.h"
#include "timem/supervise/supervise.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define NAME "signal-witness"

/* Leaves the command's words, so that `pkill -f` picks the witness just if it picks the command. */
static void drop_timems_words(const struct witness_brief *brief)
{
    char *first = program_invocation_name;
    size_t room = (size_t)(brief->words[0] - first);
    memset(first, 0, room);
    memcpy(first, NAME, strnlen(NAME, room - 1));
}

/* pidof and killall also go by /proc/PID/exe. But to hide that hides all figures too, and another
 * timem around this one needs them. */
static void hide_program(const struct witness_brief *brief)
{
    struct procfs_stat stat;
    for (pid_t pid = brief->caller; pid > 0 && procfs_read_stat(pid, &stat); pid = stat.parent) {
        if (strcmp(stat.name, "timem") == 0) {
            return;
        }
    }
    prctl(PR_SET_DUMPABLE, 0);
}

/* A kill of a group holds the task list's lock until it has reached every member, and this call,
 * which is bound to fail, waits for that lock. */
static void await_group_kill(void)
{
    setpgid(getppid(), 0);
}

/* Returns whether it had to move. No process can join another's session, so for a command that has
 * left ours, any other will do. */
static bool stand_beside(pid_t command)
{
    pid_t group = getpgid(command);
    pid_t session = getsid(command);
    if (group < 0 || session < 0 || group == getpgrp() || getsid(0) == getpid()) {
        return false;
    }
    if (session == getsid(0)) {
        setpgid(0, group);
    } else {
        setsid();
    }
    return true;
}

static void discard_pending(const sigset_t *signals)
{
    while (sigtimedwait(signals, NULL, &(struct timespec){0}) > 0) {
    }
}

/* What came while it still looked like timem, or stood in the wrong group, proves nothing. */
static void testify(int socket, void *argument)
{
    const struct witness_brief *brief = argument;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    drop_timems_words(brief);
    hide_program(brief);
    stand_beside(brief->command);
    discard_pending(&all);
    while (true) {
        siginfo_t info;
        if (sigwaitinfo(&all, &info) < 0) {
            continue;
        }
        if (stand_beside(brief->command)) {
            discard_pending(&all);
        } else if (relay_is_from_process(&info) && info.si_pid != getppid()) {
            await_group_kill();
            unsigned char number = (unsigned char)info.si_signo;
            send(socket, &number, 1, MSG_NOSIGNAL);
        }
    }
}

struct helper *witness_start(const struct witness_brief *brief)
{
    struct helper *witness = helper_start(NAME, testify, (void *)brief);
    if (witness) {
        signal_when_readable(helper_socket(witness));
    }
    return witness;
}

int witness_hear(const struct helper *witness)
{
    unsigned char number;
    ssize_t size = recv(helper_socket(witness), &number, 1, 0);
    if (size == 1) {
        return number;
    }
    return size < 0 && errno == EAGAIN ? 0 : -1;
}

bool witness_is_busy(const struct helper *witness)
{
    struct procfs_stat stat;
    if (!procfs_read_stat(helper_pid(witness), &stat)) {
        return false;
    }
    if (stat.state == 'T') {
        kill(helper_pid(witness), SIGCONT);
    }
    return stat.state != 'S' && stat.state != 'Z';
}

void witness_keep_up(const struct helper *witness, pid_t command)
{
    pid_t pid = helper_pid(witness);
    pid_t group = getpgid(pid);
    if (group != pid && group != getpgid(command)) {
        kill(pid, SIGURG);
    }
}
