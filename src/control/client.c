#include "timem/control/control.h"

#include "timem/base/fd.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define REPLY_BYTES_MAX 65536

static int exchange(int fd, const char *command, const char *argument, struct text *reply)
{
    cJSON *request = cJSON_CreateObject();
    json_set(request, "command", json_text(command));
    json_set(request, "argument", json_text(argument));
    struct text line = {0};
    json_print(&line, request);
    text_add(&line, "\n");
    int error = send(fd, line.data, line.length, MSG_NOSIGNAL) < 0 ? -errno : 0;
    text_free(&line);
    cJSON_Delete(request);

    while (!error && !strchr(text_string(reply), '\n')) {
        char bytes[4096];
        ssize_t size = recv(fd, bytes, sizeof bytes, 0);
        if (size > 0 && reply->length < REPLY_BYTES_MAX) {
            text_add_bytes(reply, bytes, (size_t)size);
        } else if (size >= 0 || errno != EINTR) {
            error = size < 0 ? -errno : -ECONNRESET;
        }
    }
    return error;
}

cJSON *control_ask(const char *path, const char *command, const char *argument, struct text *error)
{
    struct text line = {0};
    int fd = control_connect(path);
    int result = fd < 0 ? fd : 0;
    if (result == 0) {
        result = geteuid() == 0 || control_peer_is_trusted(fd)
                     ? exchange(fd, command, argument, &line)
                     : -EACCES;
    }
    cJSON *reply = result == 0 ? cJSON_Parse(text_string(&line)) : NULL;
    if (!reply) {
        text_printf(error, "no answer from timem at '%s': %s", path,
                    result == -EAGAIN ? "it timed out"
                    : result          ? strerror(-result)
                                      : "the reply is garbled");
    }
    text_free(&line);
    fd_close(&fd);
    return reply;
}
