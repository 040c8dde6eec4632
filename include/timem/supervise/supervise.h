/* Starting the command so that it cannot tell, following it, and ending as it did. */
#ifndef TIMEM_SUPERVISE_H
#define TIMEM_SUPERVISE_H

#include "timem/model/config.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

/* Carries ticks and wake-ups to the sampling thread. Copies that others send differ in si_code. */
#define SIGNAL_INTERNAL SIGRTMAX

#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND 127

/* What timem changes in itself before the fork, and the command gets back. */
struct inheritance {
    sigset_t mask;
    struct sigaction sigchld;

    /* NULL, or what to call in place of execvp(3). It may restore more. */
    void (*exec)(char *const *words);
};

/* Call first. Blocks every signal that is not a fault, and returns that set in `blocked`. Closed
 * standard descriptors are filled with ones that close on exec. */
void inheritance_take(struct inheritance *inheritance, sigset_t *blocked);

/* Blocks the faults too, so that those sent by a process can be relayed. The kernel still ends
 * timem at a fault of its own, and abort() unblocks SIGABRT. */
void inheritance_block_faults(sigset_t *blocked);

/* After the fork: lifts the soft limits, which are meant for the job. */
void inheritance_lift_limits(void);

/* After the fork, so that pipes end when the job closes them: the first lets go of stdin and
 * stdout, and the second of every descriptor above stderr that is not close-on-exec. */
void inheritance_close_streams(void);
void inheritance_close_descriptors(void);

/* Blanks the command's words in timem's /proc/PID/cmdline, so that `pgrep -f` and `pkill -f` find
 * the command alone. `exec_words` are empty afterwards. */
void command_line_hide(const struct config *config);

/* For a helper, after command_line_hide: makes sure that nobody who looks for timem finds it. */
void command_line_disguise(const char *name);

/* Makes a pipe or socket non-blocking, and raise SIGNAL_INTERNAL when it can be read. */
void signal_when_readable(int fd);

struct child {
    pid_t pid;
    int gate;       /* -1 once the exec has happened or failed */
    int exec_error; /* an errno */
};

/* Forks the command. If `held`, it waits for spawn_release before its exec. Negative errno. */
int spawn_command(const struct config *config, const struct inheritance *inheritance, bool held,
                  struct child *child);
void spawn_release(struct child *child, bool held);
void spawn_cancel(struct child *child);

/* Whether the exec has happened or failed. SIGNAL_INTERNAL tells when to ask again. */
bool spawn_is_settled(struct child *child);

/* Says why the exec failed. */
void spawn_explain(const struct config *config, int exec_error);

/* Replaces timem with the command, for when not even a fork is to be had. */
_Noreturn void spawn_in_place(const struct config *config, const struct inheritance *inheritance);

/* A process that starts with children of its own would take their orphans for the job's. So it
 * stays behind as a front, which hands its signals to a fresh process and ends as that one does.
 * Returns, in the process that is to go on, the descriptor from which to read a siginfo_t for each
 * of those signals; -1 if there is no front. */
int split_off_recorder(const struct config *config, const sigset_t *blocked);

struct reaper {
    pid_t command;
    void *context;
    void (*before_reap)(void *context, pid_t pid); /* a child of ours, still a zombie */
    void (*after_reap)(void *context, pid_t pid, const struct rusage *usage);

    /* NULL unless the job is traced. Returns the signal that stopped the whole process, or 0. */
    int (*traced)(void *context, pid_t tid, int status);
    void (*resume)(void *context, pid_t tid, int status); /* follows each call of `traced` */

    bool command_ended;
    int command_status;
    struct rusage command_usage; /* with the children that it waited for */
    int command_stop_signal;     /* 0 unless it is stopped */
    bool stop_is_new;            /* set at each stop of the command, and cleared by the caller */
    bool childless;

    /* Of polling for a traced thread's next stop. */
    bool expects_stop;
    pid_t lone_tid;
    unsigned poll_penalty;
    unsigned polls_to_skip;
};

/* Collects what children have to report, without waiting. Returns true if it stopped early, to let
 * ticks and signals through, and must be called again although no SIGCHLD may come. */
bool reap_collect(struct reaper *reaper);

/* Stops this process with a signal that it otherwise blocks. */
void mirror_stop(int signal_number);

/* Ends this process with a wait status, without a core. */
_Noreturn void mirror_exit(int status);

/* The same from another thread, if this process is still there after so long. */
void mirror_exit_after(unsigned seconds, int status);

#endif
