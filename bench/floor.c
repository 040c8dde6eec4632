/* floor HZ COMMAND...: the least that a sampler can cost. It wakes on a timer signal and reads the
 * command's stat, io and status, but parses and writes nothing. It ends by printing how many ticks
 * it took and how many it missed. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    double freq = argc > 2 ? strtod(argv[1], NULL) : 0;
    if (!(freq > 0)) {
        fprintf(stderr, "usage: floor HZ COMMAND...\n");
        return 2;
    }
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGALRM);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    pid_t child = fork();
    if (child == 0) {
        sigprocmask(SIG_UNBLOCK, &signals, NULL);
        execvp(argv[2], argv + 2);
        _exit(127);
    }

    static const char *const names[] = {"stat", "io", "status"};
    int fds[3];
    char text[4096];
    for (int i = 0; i < 3; i++) {
        snprintf(text, sizeof text, "/proc/%d/%s", (int)child, names[i]);
        fds[i] = open(text, O_RDONLY);
    }
    long period_ns = (long)(1e9 / freq);
    struct timespec period = {period_ns / 1000000000, period_ns % 1000000000};
    timer_t timer;
    if (child < 0 || timer_create(CLOCK_BOOTTIME, NULL, &timer) != 0 ||
        timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL) != 0) {
        perror("floor");
        return 2;
    }

    long ticks = 0;
    long missed = 0;
    for (siginfo_t info; sigwaitinfo(&signals, &info) == SIGALRM; ticks++) {
        missed += info.si_overrun;
        for (int i = 0; i < 3; i++) {
            missed += pread(fds[i], text, sizeof text, 0) < 0 && i == 0;
        }
    }
    wait(NULL);
    printf("%ld %ld\n", ticks, missed);
    return 0;
}
