/* The mounts that the job's processes see. Start from {0}. */
#ifndef TIMEM_FILES_MOUNTS_H
#define TIMEM_FILES_MOUNTS_H

#include "timem/base/idmap.h"
#include "timem/base/mountinfo.h"
#include "timem/tables/open_files.h"

#include <sys/types.h>

struct mount {
    struct mountinfo info; /* all texts are NULL for one that no table lists, such as a memfd's */
    struct mount *next;    /* from the last mounted to the first */

    /* For a mount whose servers are followed: the last reading, and its time. */
    bool is_used;
    bool has_reading;
    struct server_counts counts;
    uint64_t counted_ns;

    char line[];
};

struct mounts {
    struct idmap by_id;
    struct mount *last;
};

/* These read the process's table if need be. NULL if the mount is not known. */
struct mount *mounts_find(struct mounts *mounts, pid_t pid, uint64_t id);
struct mount *mounts_find_path(struct mounts *mounts, pid_t pid, const char *path);

/* Marks it as used, unless another mount of the same file system is. */
void mounts_use(struct mounts *mounts, struct mount *mount);

void mounts_free(struct mounts *mounts);

#endif
