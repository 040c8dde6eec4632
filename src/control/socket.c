#include "timem/control/control.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

/* Longer than a flush may take. */
#define PATIENCE_S 10

int control_create_socket(const char *path, bool is_abstract, struct sockaddr_un *address)
{
    size_t start = is_abstract ? 1 : 0;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (start + strlen(path) >= sizeof address->sun_path) {
        return -ENAMETOOLONG;
    }
    memcpy(address->sun_path + start, path, strlen(path));
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd < 0 ? -errno : fd;
}

static int connect_to(const char *path, bool is_abstract)
{
    struct sockaddr_un address;
    int fd = control_create_socket(path, is_abstract, &address);
    if (fd < 0) {
        return fd;
    }
    struct timeval patience = {.tv_sec = PATIENCE_S};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0) {
        int error = -errno;
        close(fd);
        return error;
    }
    return fd;
}

int control_connect(const char *path)
{
    int fd = connect_to(path, false);
    bool may_be_hidden = fd < 0 && fd != -EAGAIN && strncmp(path, "/proc/", 6) == 0;
    int other = may_be_hidden ? connect_to(path, true) : -1;
    return other >= 0 ? other : fd;
}

bool control_peer_is_trusted(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0);
}
