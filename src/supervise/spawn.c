#include "timem/supervise/supervise.h"

#include "timem/base/fd.h"
#include "timem/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* These return only on failure, with the errno. */
static int exec_in_shell(const struct config *config)
{
    struct text script = {0};
    for (char *const *word = config->exec_words; *word; word++) {
        text_printf(&script, "%s%s", word == config->exec_words ? "" : " ", *word);
    }
    char *flags = strdup(config->shell_flags);
    const char **words = calloc(strlen(config->shell_flags) + 4, sizeof *words);
    int error = ENOMEM;
    if (flags && words && !script.failed) {
        size_t count = 0;
        words[count++] = config->shell;
        char *rest;
        for (char *flag = strtok_r(flags, " ", &rest); flag; flag = strtok_r(NULL, " ", &rest)) {
            words[count++] = flag;
        }
        words[count++] = "-c";
        words[count] = script.data;
        execvp(config->shell, (char *const *)words);
        error = errno;
    }
    free(words);
    free(flags);
    text_free(&script);
    return error;
}

static int exec_command(const struct config *config, const struct inheritance *inheritance)
{
    sigaction(SIGCHLD, &inheritance->sigchld, NULL);
    sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
    if (config->use_shell) {
        return exec_in_shell(config);
    }
    if (inheritance->exec) {
        inheritance->exec(config->exec_words);
    } else {
        execvp(config->exec_words[0], config->exec_words);
    }
    return errno;
}

static int status_for(int exec_error)
{
    return exec_error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}

int spawn_command(const struct config *config, const struct inheritance *inheritance, bool held,
                  struct child *child)
{
    /* A socket, because what crosses one does not count as the job's I/O. */
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return -errno;
    }
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        char go;
        if (held && recv(ends[1], &go, 1, 0) != 1) {
            _exit(EXIT_TIMEM_FAILED);
        }
        int error = exec_command(config, inheritance);
        send(ends[1], &error, sizeof error, MSG_NOSIGNAL);
        _exit(status_for(error));
    }
    int error = pid < 0 ? -errno : 0;
    close(ends[1]);
    *child = (struct child){.pid = pid, .gate = ends[0]};
    if (error) {
        fd_close(&child->gate);
    }
    return error;
}

void spawn_release(struct child *child, bool held)
{
    signal_when_readable(child->gate);
    if (held) {
        send(child->gate, "", 1, MSG_NOSIGNAL);
    }
}

void spawn_cancel(struct child *child)
{
    fd_close(&child->gate);
    kill(child->pid, SIGKILL);
    for (int status; waitpid(child->pid, &status, 0) > 0 && WIFSTOPPED(status);) {
    }
}

bool spawn_is_settled(struct child *child)
{
    if (child->gate >= 0 &&
        (recv(child->gate, &child->exec_error, sizeof child->exec_error, 0) >= 0 ||
         errno != EAGAIN)) {
        fd_close(&child->gate);
    }
    return child->gate < 0;
}

void spawn_explain(const struct config *config, int exec_error)
{
    const char *name = config->use_shell ? config->shell : config->command[0];
    bool has_folder = strchr(name, '/') != NULL;
    if (exec_error != ENOENT) {
        log_error("cannot run '%s': %s", name, strerror(exec_error));
    } else if (has_folder && access(name, F_OK) == 0) {
        log_error("cannot run '%s': its interpreter was not found", name);
    } else if (!config->use_shell && strpbrk(name, " |&;<>()$`*=")) {
        log_error("'%s': command not found; to run it through a shell, use -s", name);
    } else {
        log_error("'%s': command not found", name);
    }
}

void spawn_in_place(const struct config *config, const struct inheritance *inheritance)
{
    int error = exec_command(config, inheritance);
    spawn_explain(config, error);
    _exit(status_for(error));
}
