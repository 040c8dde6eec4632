#include "timem/supervise/supervise.h"

#include "timem/base/thread.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void take_if_pending(int signal_number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
}

void mirror_stop(int signal_number)
{
    signal(signal_number, SIG_DFL);
    pid_t self = getpid();
    /* Stopping would discard a CONT that has already come, and no other might follow. So nothing
     * may come between this test and the kill. */
    sigset_t pending;
    if (sigpending(&pending) == 0 && !sigismember(&pending, SIGCONT)) {
        kill(self, signal_number);
        take_if_pending(signal_number);
    }
}

void mirror_exit(int status)
{
    if (!WIFSIGNALED(status)) {
        exit(WEXITSTATUS(status));
    }
    /* A core pattern that is a pipe ignores the size limit, but not this. */
    prctl(PR_SET_DUMPABLE, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
    take_if_pending(WTERMSIG(status));
    /* The first process of a container cannot be killed from inside it. */
    exit(128 + WTERMSIG(status));
}

static void *exit_late(void *packed)
{
    sleep((unsigned)((uintptr_t)packed >> 16));
    mirror_exit((int)((uintptr_t)packed & 0xffff));
}

void mirror_exit_after(unsigned seconds, int status)
{
    pthread_t thread;
    uintptr_t packed = (uintptr_t)seconds << 16 | (uintptr_t)status;
    if (thread_start(&thread, "timem-deadline", exit_late, (void *)packed) == 0) {
        pthread_detach(thread);
    }
}
