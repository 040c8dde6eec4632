#include "witness.h"

#include "timem/base/procfs.h"
#include "timem/supervise/relay.h"
#include "timem/supervise/supervise.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

static void report_signals(int socket, void *unused)
{
    (void)unused;
    sigset_t all;
    sigfillset(&all);
    command_line_disguise(HELPER_WITNESS);
    /* A signal that came while the witness still looked like timem proves nothing. */
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0) {
    }
    while (true) {
        siginfo_t info;
        if (sigwaitinfo(&all, &info) > 0 && relay_is_from_process(&info) &&
            info.si_pid != getppid()) {
            unsigned char number = (unsigned char)info.si_signo;
            send(socket, &number, 1, MSG_NOSIGNAL);
        }
    }
}

struct helper *witness_start(void)
{
    struct helper *witness = helper_start(HELPER_WITNESS, report_signals, NULL);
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
