#include "stop.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/helper.h"
#include "timem/base/procfs.h"
#include "timem/supervise/supervise.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WAKER_PERIOD_NS (50 * NS_PER_MS)

struct waker_task {
    pid_t command;
    pid_t timem;
};

/* A traced process stays in state t after a CONT, until its tracer lets it go on. */
bool stop_is_in_force(pid_t pid)
{
    char status[16384]; /* the list of groups can be long */
    if (fd_read_file(procfs_path(pid, "status").text, status, sizeof status) <= 0) {
        return false;
    }
    const char *pending = strstr(status, "\nShdPnd:");
    uint64_t mask = pending ? strtoull(pending + strlen("\nShdPnd:"), NULL, 16) : 0;
    return strcasestr(status, "\nState:\tT") &&
           !(mask & (UINT64_C(1) << (SIGCONT - 1) | UINT64_C(1) << (SIGKILL - 1)));
}

static int open_terminal(void)
{
    return open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* -1 without a terminal. */
static pid_t foreground_group(void)
{
    int terminal = open_terminal();
    pid_t group = tcgetpgrp(terminal);
    fd_close(&terminal);
    return group;
}

bool stop_give_terminal(pid_t group)
{
    int terminal = open_terminal();
    bool is_given = tcgetpgrp(terminal) == getpgrp() && tcsetpgrp(terminal, group) == 0;
    fd_close(&terminal);
    return is_given;
}

bool stop_has_terminal(void)
{
    return foreground_group() >= 0;
}

/* It repeats the CONT, because one that comes just before timem's stop is discarded. */
static void wake_timem(int socket, void *argument)
{
    (void)socket;
    const struct waker_task *task = argument;
    command_line_disguise(HELPER_WAKER);
    struct timespec period = clock_timespec(WAKER_PERIOD_NS);
    while (true) {
        nanosleep(&period, NULL);
        if (!stop_is_in_force(task->command)) {
            kill(task->timem, SIGCONT);
        }
    }
}

pid_t stop_with_command(pid_t command, pid_t timem, int signal_number)
{
    struct helper *waker =
        helper_start(HELPER_WAKER, wake_timem, &(struct waker_task){command, timem});
    pid_t waker_pid = waker ? helper_pid(waker) : 0;
    /* A shell under timem takes the terminal for a group of its own, but `fg` hands it to timem. */
    bool had_terminal = foreground_group() == command;
    if (stop_is_in_force(command)) {
        mirror_stop(signal_number);
    }
    if (had_terminal) {
        stop_give_terminal(command);
    }
    helper_stop(waker);
    return waker_pid;
}
