#include "mounts.h"

#include "timem/base/procfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void keep(struct mounts *mounts, struct mount *mount)
{
    if (idmap_get(&mounts->by_id, mount->info.id) ||
        !idmap_put(&mounts->by_id, mount->info.id, mount)) {
        free(mount);
    } else if (mount->info.point) {
        mount->next = mounts->last;
        mounts->last = mount;
    }
}

static bool read_table(struct mounts *mounts, pid_t pid)
{
    FILE *table = fopen(procfs_path(pid, "mountinfo").text, "re");
    if (!table) {
        return false;
    }
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, table)) > 0;) {
        struct mount *mount = calloc(1, sizeof *mount + (size_t)length + 1);
        if (mount && mountinfo_parse(memcpy(mount->line, line, (size_t)length), &mount->info)) {
            keep(mounts, mount);
        } else {
            free(mount);
        }
    }
    free(line);
    fclose(table);
    return true;
}

struct mount *mounts_find(struct mounts *mounts, pid_t pid, uint64_t id)
{
    if (!idmap_get(&mounts->by_id, id) && read_table(mounts, pid)) {
        /* An id that the table lacks must not have it read again. */
        struct mount *unlisted = calloc(1, sizeof *unlisted);
        if (unlisted) {
            unlisted->info.id = id;
            keep(mounts, unlisted);
        }
    }
    struct mount *mount = idmap_get(&mounts->by_id, id);
    return mount && mount->info.point ? mount : NULL;
}

struct mount *mounts_find_path(struct mounts *mounts, pid_t pid, const char *path)
{
    if (!mounts->last) {
        read_table(mounts, pid);
    }
    struct mount *found = NULL;
    for (struct mount *mount = mounts->last; mount; mount = mount->next) {
        size_t length = strlen(mount->info.point);
        if (strncmp(path, mount->info.point, length) == 0 &&
            (length <= 1 || path[length] == '/' || path[length] == '\0') &&
            (!found || length > strlen(found->info.point))) {
            found = mount;
        }
    }
    return found;
}

void mounts_use(struct mounts *mounts, struct mount *mount)
{
    for (const struct mount *other = mounts->last; other && !mount->is_used; other = other->next) {
        if (other->is_used && strcmp(other->info.device, mount->info.device) == 0) {
            return;
        }
    }
    mount->is_used = true;
}

void mounts_free(struct mounts *mounts)
{
    idmap_free(&mounts->by_id, free);
}
