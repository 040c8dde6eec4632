/* Prints "ready PID", then the number of each signal that it gets (with a queued one's value), a
 * line each, and ends when stdin does. It answers each line of stdin with "sync", after all signals
 * that were pending. The job-control stops keep their default action. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define TIME_LIMIT_MS 120000

static void print_pending(int signals)
{
    for (struct signalfd_siginfo info; read(signals, &info, sizeof info) == sizeof info;) {
        if (info.ssi_code == SI_QUEUE) {
            dprintf(STDOUT_FILENO, "%u value %d\n", info.ssi_signo, info.ssi_int);
        } else {
            dprintf(STDOUT_FILENO, "%u\n", info.ssi_signo);
        }
    }
}

int main(void)
{
    sigset_t watched;
    sigfillset(&watched);
    sigdelset(&watched, SIGTSTP);
    sigdelset(&watched, SIGTTIN);
    sigdelset(&watched, SIGTTOU);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    int signals = signalfd(-1, &watched, SFD_NONBLOCK);
    dprintf(STDOUT_FILENO, "ready %d\n", (int)getpid());

    struct pollfd inputs[] = {{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}};
    while (poll(inputs, 2, TIME_LIMIT_MS) != 0) {
        print_pending(signals);
        char byte = 0;
        if (inputs[0].revents && read(STDIN_FILENO, &byte, 1) != 1) {
            return 0;
        }
        if (byte == '\n') {
            dprintf(STDOUT_FILENO, "sync\n");
        }
    }
    return 1;
}
