/* log_signals FILE: adds the name of each USR1, USR2 and TERM that it gets to FILE, which it makes
 * once it listens. After a TERM it waits a little for further copies, and ends. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define TIME_LIMIT_S 200
#define LAST_WAIT_S 2

int main(int argc, char **argv)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGUSR1);
    sigaddset(&watched, SIGUSR2);
    sigaddset(&watched, SIGTERM);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    int log = argc == 2 ? open(argv[1], O_WRONLY | O_CREAT | O_APPEND, 0644) : -1;
    if (log < 0) {
        return 2;
    }
    struct timespec patience = {.tv_sec = TIME_LIMIT_S};
    for (int number; (number = sigtimedwait(&watched, NULL, &patience)) > 0 || errno == EINTR;) {
        if (number > 0) {
            dprintf(log, "%s\n", number == SIGUSR1 ? "USR1" : number == SIGUSR2 ? "USR2" : "TERM");
        }
        if (number == SIGTERM) {
            patience.tv_sec = LAST_WAIT_S;
        }
    }
    return 0;
}
