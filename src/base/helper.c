#include "timem/base/helper.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/thread.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A helper that is stuck in a driver must not keep timem from ending. */
#define REAP_PATIENCE_NS NS_PER_S

struct helper {
    struct helper *next;
    void (*body)(int socket, void *argument);
    void *argument;
    int our_end;
    int its_end;
    pid_t pid;
    pthread_t keeper;
    sem_t forked;
    sem_t unwanted;
    sem_t reaped;
};

static struct helper *helpers;

static void note_highest(void *highest, int fd)
{
    *(int *)highest = fd;
}

static void close_all_but(int kept)
{
    int highest = FD_SETSIZE;
    fd_list_numbers("/proc/self/fd", note_highest, &highest);
    for (int fd = 0; fd <= highest; fd++) {
        if (fd != kept) {
            close(fd);
        }
    }
}

static _Noreturn void become_helper(const struct helper *helper, pid_t timem)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == timem) {
        close_all_but(helper->its_end);
        helper->body(helper->its_end, helper->argument);
    }
    _exit(0);
}

/* Outlasts the helper, which would otherwise become the first thread's child. */
static void *keep(void *argument)
{
    struct helper *helper = argument;
    pid_t timem = getpid();
    /* The helper inherits this thread's name, and so never shows as timem. */
    pid_t pid = fork();
    if (pid == 0) {
        become_helper(helper, timem);
    }
    helper->pid = pid;
    sem_post(&helper->forked);
    while (sem_wait(&helper->unwanted) != 0) {
    }
    if (pid > 0) {
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
    sem_post(&helper->reaped);
    return NULL;
}

struct helper *helper_start(const char *name, void (*body)(int socket, void *argument),
                            void *argument)
{
    struct helper *helper = malloc(sizeof *helper);
    int ends[2];
    if (!helper || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        free(helper);
        return NULL;
    }
    *helper =
        (struct helper){.body = body, .argument = argument, .our_end = ends[0], .its_end = ends[1]};
    sem_init(&helper->forked, 0, 0);
    sem_init(&helper->unwanted, 0, 0);
    sem_init(&helper->reaped, 0, 0);
    if (thread_start(&helper->keeper, name, keep, helper) != 0) {
        close(ends[0]);
        close(ends[1]);
        free(helper);
        return NULL;
    }
    while (sem_wait(&helper->forked) != 0) {
    }
    close(ends[1]);
    helper->next = helpers;
    helpers = helper;
    if (helper->pid < 0) {
        helper_stop(helper);
        return NULL;
    }
    return helper;
}

void helper_stop(struct helper *helper)
{
    if (!helper) {
        return;
    }
    fd_close(&helper->our_end);
    sem_post(&helper->unwanted);
    if (!thread_wait(&helper->reaped, REAP_PATIENCE_NS)) {
        return;
    }
    pthread_join(helper->keeper, NULL);
    struct helper **link = &helpers;
    while (*link != helper) {
        link = &(*link)->next;
    }
    *link = helper->next;
    free(helper);
}

pid_t helper_pid(const struct helper *helper)
{
    return helper->pid;
}

int helper_socket(const struct helper *helper)
{
    return helper->our_end;
}

bool helper_is_of_relay(const char *name)
{
    return strcmp(name, HELPER_WITNESS) == 0 || strcmp(name, HELPER_WAKER) == 0;
}

bool helper_is_own(pid_t pid)
{
    const struct helper *helper = helpers;
    while (helper && helper->pid != pid) {
        helper = helper->next;
    }
    return helper != NULL;
}
