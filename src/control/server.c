#include "timem/control/control.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define CLIENTS_MAX 32
#define REQUEST_BYTES_MAX 8192

struct client {
    int fd;
    uint64_t arrival; /* its place in the order of arrivals */
    struct text request;
};

struct control {
    struct text path;
    int file; /* the socket's file, opened with O_PATH: control_find looks for it */
    bool is_nameless;
    int listener;
    int abstract_listener;
    int stop;
    bool thread_runs;
    pthread_t thread;
    control_handler *handler;
    void *context;
    struct client clients[CLIENTS_MAX];
    uint64_t arrivals;
};

/* Only a socket of this user's, on which nobody listens, as a killed timem leaves one. */
static void remove_if_stale(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISSOCK(status.st_mode) || status.st_uid != geteuid()) {
        return;
    }
    int fd = control_connect(path);
    if (fd == -ECONNREFUSED) {
        unlink(path);
    }
    fd_close(&fd);
}

static int listen_at(const char *path, bool is_abstract)
{
    struct sockaddr_un address;
    int fd = control_create_socket(path, is_abstract, &address);
    if (fd < 0) {
        return fd;
    }
    mode_t mask = umask(0177);
    int bound = bind(fd, (struct sockaddr *)&address, sizeof address);
    umask(mask);
    if (bound != 0 || listen(fd, SOMAXCONN) != 0 || fcntl(fd, F_SETFL, O_NONBLOCK) != 0) {
        int error = -errno;
        close(fd);
        return error;
    }
    return fd;
}

static int listen_in_folder(struct control *control, const char *folder, const char *name)
{
    text_truncate(&control->path, 0);
    text_printf(&control->path, "%s%s%s", folder, *folder ? "/" : "", name);
    const char *path = text_string(&control->path);
    remove_if_stale(path);
    control->listener = control->path.failed ? -ENOMEM : listen_at(path, false);
    if (control->listener < 0) {
        return control->listener;
    }
    control->file = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    int error = control->file < 0 ? -errno : 0;
    if (error) {
        unlink(path);
        fd_close(&control->listener);
    }
    return error;
}

static int listen_named(struct control *control, const char *name)
{
    char folder[PATH_MAX] = "";
    return *name != '/' && !getcwd(folder, sizeof folder) ? -errno
                                                          : listen_in_folder(control, folder, name);
}

/* The file is deleted at once, so that a kill leaves nothing, and is reached through our descriptor
 * in /proc. A container that cannot follow that path finds an abstract socket of the same name. */
static int listen_nameless(struct control *control)
{
    char name[48];
    snprintf(name, sizeof name, ".timem-%d-%" PRIx64, (int)getpid(), clock_unix_ns());
    const char *folder = getenv("TMPDIR");
    int error = folder && *folder == '/' ? listen_in_folder(control, folder, name) : -ENOENT;
    error = error ? listen_in_folder(control, "/tmp", name) : 0;
    if (error) {
        return error;
    }
    unlink(control->path.data);
    control->is_nameless = true;
    text_truncate(&control->path, 0);
    text_printf(&control->path, "/proc/%d/fd/%d", (int)getpid(), control->file);
    control->abstract_listener = listen_at(control_path(control), true);
    return 0;
}

struct control *control_open(const char *path, struct text *error)
{
    struct control *control = calloc(1, sizeof *control);
    if (!control) {
        text_add(error, strerror(ENOMEM));
        return NULL;
    }
    control->file = control->listener = control->abstract_listener = -1;
    for (size_t i = 0; i < CLIENTS_MAX; i++) {
        control->clients[i].fd = -1;
    }
    control->stop = eventfd(0, EFD_CLOEXEC);
    int result = control->stop < 0 ? -errno
                 : *path           ? listen_named(control, path)
                                   : listen_nameless(control);
    if (result == 0) {
        return control;
    }
    text_printf(error, "cannot listen at '%s': %s", *path ? path : control_path(control),
                result == -EADDRINUSE     ? "the name is in use"
                : result == -ENAMETOOLONG ? "a socket's full path can have at most 107 bytes"
                                          : strerror(-result));
    control_close(control);
    return NULL;
}

const char *control_path(const struct control *control)
{
    return text_string(&control->path);
}

static void dismiss(struct client *client)
{
    fd_close(&client->fd);
    text_free(&client->request);
    client->arrival = 0;
}

static void answer(struct control *control, struct client *client)
{
    cJSON *request = cJSON_Parse(text_string(&client->request));
    const char *command = json_get_text(request, "command");
    const char *argument = json_get_text(request, "argument");
    cJSON *reply = cJSON_CreateObject();
    if (command) {
        control->handler(control->context, command, argument ? argument : "", reply);
    } else {
        json_set(reply, "error", json_text("the request is garbled or too long"));
    }
    struct text line = {0};
    json_print(&line, reply);
    text_add(&line, "\n");
    send(client->fd, line.data, line.length, MSG_NOSIGNAL);
    text_free(&line);
    cJSON_Delete(reply);
    cJSON_Delete(request);
}

static void listen_to(struct control *control, struct client *client)
{
    char bytes[REQUEST_BYTES_MAX];
    ssize_t size = recv(client->fd, bytes, REQUEST_BYTES_MAX - client->request.length, 0);
    if (size > 0) {
        text_add_bytes(&client->request, bytes, (size_t)size);
        if (memchr(bytes, '\n', (size_t)size) || client->request.length == REQUEST_BYTES_MAX) {
            answer(control, client);
            dismiss(client);
        }
    } else if (size == 0 || errno != EAGAIN) {
        dismiss(client);
    }
}

/* When every place is taken, the client that has been silent the longest loses its own. */
static void admit(struct control *control, int listener)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        poll(NULL, 0, 100);
    }
    if (fd < 0 || !control_peer_is_trusted(fd)) {
        fd_close(&fd);
        return;
    }
    struct client *place = control->clients;
    for (size_t i = 1; i < CLIENTS_MAX; i++) {
        place = control->clients[i].arrival < place->arrival ? &control->clients[i] : place;
    }
    dismiss(place);
    place->fd = fd;
    place->arrival = ++control->arrivals;
}

static void *serve(void *argument)
{
    enum {
        LISTENER = CLIENTS_MAX,
        ABSTRACT_LISTENER,
        STOP,
        WATCHED
    };
    struct control *control = argument;
    struct pollfd watched[WATCHED] = {[LISTENER] = {control->listener, POLLIN, 0},
                                      [ABSTRACT_LISTENER] = {control->abstract_listener, POLLIN, 0},
                                      [STOP] = {control->stop, POLLIN, 0}};
    while (!watched[STOP].revents) {
        for (size_t i = 0; i < CLIENTS_MAX; i++) {
            watched[i] = (struct pollfd){control->clients[i].fd, POLLIN, 0};
        }
        if (poll(watched, WATCHED, -1) < 0 && errno != EINTR) {
            break;
        }
        for (size_t i = 0; i < CLIENTS_MAX; i++) {
            if (watched[i].revents) {
                listen_to(control, &control->clients[i]);
            }
        }
        for (size_t i = LISTENER; i <= ABSTRACT_LISTENER; i++) {
            if (watched[i].revents) {
                admit(control, watched[i].fd);
            }
        }
    }
    return NULL;
}

int control_start(struct control *control, control_handler *handler, void *context)
{
    control->handler = handler;
    control->context = context;
    int error = thread_start(&control->thread, CONTROL_THREAD_NAME, serve, control);
    control->thread_runs = !error;
    return error;
}

void control_close(struct control *control)
{
    if (!control) {
        return;
    }
    if (control->thread_runs) {
        eventfd_write(control->stop, 1);
        pthread_join(control->thread, NULL);
    }
    struct stat ours;
    struct stat now;
    if (!control->is_nameless && fstat(control->file, &ours) == 0 &&
        lstat(control_path(control), &now) == 0 && now.st_ino == ours.st_ino &&
        now.st_dev == ours.st_dev) {
        unlink(control_path(control));
    }
    for (size_t i = 0; i < CLIENTS_MAX; i++) {
        dismiss(&control->clients[i]);
    }
    fd_close(&control->listener);
    fd_close(&control->abstract_listener);
    fd_close(&control->file);
    fd_close(&control->stop);
    text_free(&control->path);
    free(control);
}
