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

/* Linking from this folder is the only way to name a nameless file without privilege. */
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

/* A link cannot replace a file, so the draft has a hidden name from one call to the next. */
static int replace_with_nameless(int fd, const char *path)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    char *name = temporary_beside(path);
    int error = name ? link_nameless(fd, name) : -ENOMEM;
    if (!error && rename(name, path) != 0) {
        error = -errno;
        unlink(name);
    }
    free(name);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

void draft_abandon(struct draft *draft)
{
    free(draft->temporary);
    draft->temporary = NULL;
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
    draft_abandon(draft);
    return 0;
}

int draft_publish_if_free(struct draft *draft, int fd, const char *path)
{
    if (!draft->temporary) {
        return link_nameless(fd, path);
    }
    if (renameat2(AT_FDCWD, draft->temporary, AT_FDCWD, path, RENAME_NOREPLACE) == 0) {
        draft_abandon(draft);
        return 0;
    }
    /* NFS lacks that flag, but has links. A file system with neither cannot do it in one step. */
    if (errno != EEXIST && link(draft->temporary, path) == 0) {
        draft_discard(draft);
        return 0;
    }
    struct stat taken;
    return errno == EEXIST || lstat(path, &taken) == 0 ? -EEXIST : draft_publish(draft, fd, path);
}

void draft_inherit_access(int fd, const struct stat *old)
{
    bool has_group =
        fchown(fd, old->st_uid, old->st_gid) == 0 || fchown(fd, (uid_t)-1, old->st_gid) == 0;
    /* Another group gets no more than the old file gave to everyone. */
    mode_t allowed = has_group ? 0777 : 0707 | (old->st_mode & 07) << 3;
    fchmod(fd, old->st_mode & allowed);
}

int draft_withdraw(struct draft *draft, const char *path)
{
    draft->temporary = temporary_beside(path);
    int error = !draft->temporary ? -ENOMEM : rename(path, draft->temporary) != 0 ? -errno : 0;
    if (error) {
        draft_abandon(draft);
    }
    return error;
}

void draft_discard(struct draft *draft)
{
    if (draft->temporary) {
        unlink(draft->temporary);
    }
    draft_abandon(draft);
}
