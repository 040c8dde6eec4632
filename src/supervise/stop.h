/* A shell waits for timem, not for the command. So when the command stops, timem stops too. */
#ifndef TIMEM_SUPERVISE_STOP_H
#define TIMEM_SUPERVISE_STOP_H

#include <stdbool.h>
#include <sys/types.h>

/* Whether a process is stopped, and no CONT is on its way to it. */
bool stop_is_in_force(pid_t pid);

bool stop_has_terminal(void);

/* Puts `group` in the terminal's foreground, if timem's group is there now. */
bool stop_give_terminal(pid_t group);

/* Stops this process until it is continued. Someone may continue or kill the command alone, so
 * meanwhile a helper, the waker, looks for that and then sends CONT to `timem`, which is this
 * process or its front. Returns the waker's pid, or 0 if none could be started. */
pid_t stop_with_command(pid_t command, pid_t timem, int signal_number);

#endif
