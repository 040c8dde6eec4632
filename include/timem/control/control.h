/* The control socket. A client sends one line, {"command": ..., "argument": ...}, and gets one
 * line back: an object, with "error" if the request failed. */
#ifndef TIMEM_CONTROL_H
#define TIMEM_CONTROL_H

#include "timem/base/json.h"

#include <sys/types.h>
#include <sys/un.h>

#define CONTROL_VARIABLE "TIMEM_CONTROL_SOCKET"
#define CONTROL_THREAD_NAME "timem-control"

struct control;

/* Runs on the control thread, one request at a time. `argument` is "" if none was given. */
typedef void control_handler(void *context, const char *command, const char *argument,
                             cJSON *reply);

/* Listens at `path`, or for "" at a path in /proc, which ends with the process. NULL with the cause
 * in `error`. */
struct control *control_open(const char *path, struct text *error);
const char *control_path(const struct control *control);

/* Negative errno. */
int control_start(struct control *control, control_handler *handler, void *context);

/* Ends the thread and removes the socket. */
void control_close(struct control *control);

/* The client's side. Returns the reply, or NULL with the cause in `error`. */
cJSON *control_ask(const char *path, const char *command, const char *argument, struct text *error);

/* Finds the socket of the timem that is `pid`, or that runs it. */
bool control_find(pid_t pid, struct text *path);

/* In socket.c, for both sides: a descriptor, or a negative errno. The first fills `address`. */
int control_create_socket(const char *path, bool is_abstract, struct sockaddr_un *address);
int control_connect(const char *path);
bool control_peer_is_trusted(int fd);

#endif
