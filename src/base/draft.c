#include "timem/base/draft.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The only way from a descriptor to a name that needs no privilege. */
#define DESCRIPTORS "/proc/self/fd"

/* The path of `name` in the folder of `path`; NULL without memory. */
static char *path_beside(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    struct text beside = {0};
    text_printf(&beside, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
    if (beside.failed) {
        text_free(&beside);
    }
    return beside.data;
}

static char *temporary_beside(const char *path)
{
    char name[64];
    snprintf(name, sizeof name, ".timem-%d-%" PRIx64 ".tmp", (int)getpid(), clock_unix_ns());
    return path_beside(path, name);
}

static int open_nameless(const char *path)
{
    char *folder = access(DESCRIPTORS, X_OK) == 0 ? path_beside(path, ".") : NULL;
    int fd = folder ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666) : -1;
    free(folder);
    return fd;
}

static int open_hidden(struct draft *draft, const char *path)
{
    char *name = temporary_beside(path);
    int fd = name ? open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    if (fd < 0) {
        int error = name ? -errno : -ENOMEM;
        free(name);
        return error;
    }
    draft->temporary = name;
    return fd;
}

int draft_open(struct draft *draft, const char *path)
{
    int fd = open_nameless(path);
    if (fd >= 0) {
        return fd;
    }
    int error = fd_make_parents(path);
    if (error) {
        return error;
    }
    fd = open_nameless(path);
    return fd >= 0 ? fd : open_hidden(draft, path);
}

static int link_nameless(int fd, const char *path)
{
    char source[32];
    snprintf(source, sizeof source, DESCRIPTORS "/%d", fd);
    return linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 ? 0 : -errno;
}

/* ext4 and btrfs send a file to the disk when it is renamed over another, which for a new recording
 * takes a fifth of a short run and saves only a header. An exchange is as atomic, and does not. */
static bool take_place(const char *name, const char *path)
{
    struct stat old;
    if (lstat(path, &old) == 0 && S_ISREG(old.st_mode) &&
        renameat2(AT_FDCWD, name, AT_FDCWD, path, RENAME_EXCHANGE) == 0) {
        unlink(name);
        return true;
    }
    return rename(name, path) == 0;
}

/* A link cannot replace a file, so the draft has a hidden name from one call to the next. */
static int replace_with_nameless(int fd, const char *path)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    char *name = temporary_beside(path);
    int error = name ? link_nameless(fd, name) : -ENOMEM;
    if (!error && !take_place(name, path)) {
        error = -errno;
        unlink(name);
    }
    free(name);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

int draft_publish(struct draft *draft, int fd, const char *path)
{
    if (!draft->temporary) {
        int error = link_nameless(fd, path);
        return error == -EEXIST ? replace_with_nameless(fd, path) : error;
    }
    if (rename(draft->temporary, path) != 0) {
        return -errno;
    }
    free(draft->temporary);
    draft->temporary = NULL;
    return 0;
}

void draft_discard(struct draft *draft)
{
    if (draft->temporary) {
        unlink(draft->temporary);
    }
    free(draft->temporary);
    draft->temporary = NULL;
}
