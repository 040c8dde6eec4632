#include "timem/control/control.h"

#include "timem/base/fd.h"
#include "timem/base/thread.h"

#include <errno.h>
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
#define PRIVATE_SOCKET "/control"

struct client {
    int fd;
    uint64_t arrival; /* its place in the order of arrivals */
    struct text request;
};

struct control {
    struct sockaddr_un address;
    bool owns_folder;
    struct stat socket_file; /* with an inode of 0 until it is ours */
    int listener;
    int stop;
    bool thread_runs;
    pthread_t thread;
    control_handler *handler;
    void *context;
    struct client clients[CLIENTS_MAX];
    uint64_t arrivals;
};

static int choose_path(struct control *control, const char *wanted)
{
    char *path = control->address.sun_path;
    size_t size = sizeof control->address.sun_path;
    if (*wanted) {
        char folder[PATH_MAX] = "";
        if (*wanted != '/' && !getcwd(folder, sizeof folder)) {
            return -errno;
        }
        int length = snprintf(path, size, "%s%s%s", folder, *folder ? "/" : "", wanted);
        return (size_t)length < size ? 0 : -ENAMETOOLONG;
    }
    const char *folders[] = {getenv("TMPDIR"), "/tmp"};
    for (size_t i = 0; i < 2 && !control->owns_folder; i++) {
        control->owns_folder =
            folders[i] && *folders[i] == '/' &&
            (size_t)snprintf(path, size, "%s/timem-XXXXXX", folders[i]) + sizeof PRIVATE_SOCKET <=
                size &&
            mkdtemp(path);
    }
    if (!control->owns_folder) {
        return -errno;
    }
    memcpy(path + strlen(path), PRIVATE_SOCKET, sizeof PRIVATE_SOCKET);
    return 0;
}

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

static int start_listening(struct control *control)
{
    const char *path = control->address.sun_path;
    remove_if_stale(path);
    control->stop = eventfd(0, EFD_CLOEXEC);
    control->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (control->stop < 0 || control->listener < 0) {
        return -errno;
    }
    mode_t mask = umask(0177);
    int bound =
        bind(control->listener, (struct sockaddr *)&control->address, sizeof control->address);
    umask(mask);
    if (bound != 0 || lstat(path, &control->socket_file) != 0 ||
        listen(control->listener, SOMAXCONN) != 0) {
        return -errno;
    }
    return 0;
}

struct control *control_open(const char *path, struct text *error)
{
    struct control *control = calloc(1, sizeof *control);
    if (!control) {
        text_add(error, strerror(ENOMEM));
        return NULL;
    }
    control->address.sun_family = AF_UNIX;
    control->listener = control->stop = -1;
    for (size_t i = 0; i < CLIENTS_MAX; i++) {
        control->clients[i].fd = -1;
    }
    int result = choose_path(control, path);
    result = result ? result : start_listening(control);
    if (result == 0) {
        return control;
    }
    text_printf(error, "cannot listen at '%s': %s", *path ? path : control->address.sun_path,
                result == -EADDRINUSE     ? "the name is in use"
                : result == -ENAMETOOLONG ? "a socket's full path can have at most 107 bytes"
                                          : strerror(-result));
    control_close(control);
    return NULL;
}

const char *control_path(const struct control *control)
{
    return control->address.sun_path;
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
static void admit(struct control *control)
{
    int fd = accept4(control->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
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
        STOP,
        WATCHED
    };
    struct control *control = argument;
    struct pollfd watched[WATCHED] = {
        [LISTENER] = {control->listener, POLLIN, 0}, [STOP] = {control->stop, POLLIN, 0}};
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
        if (watched[LISTENER].revents) {
            admit(control);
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
    char *path = control->address.sun_path;
    struct stat now;
    if (control->socket_file.st_ino && lstat(path, &now) == 0 &&
        now.st_ino == control->socket_file.st_ino && now.st_dev == control->socket_file.st_dev) {
        unlink(path);
    }
    if (control->owns_folder) {
        path[strlen(path) - strlen(PRIVATE_SOCKET)] = '\0';
        rmdir(path);
    }
    for (size_t i = 0; i < CLIENTS_MAX; i++) {
        dismiss(&control->clients[i]);
    }
    fd_close(&control->listener);
    fd_close(&control->stop);
    free(control);
}
