/* A new file that takes its name, and the place of the file that had it, only when it is published.
 * Until then it has no name at all, so that not even a kill leaves it behind. A file system that
 * cannot do that, such as NFS, gets a hidden .timem-*.tmp. Errors are negative errno values. */
#ifndef TIMEM_DRAFT_H
#define TIMEM_DRAFT_H

#include <sys/stat.h>

/* Start from {0}. */
struct draft {
    char *temporary; /* the hidden name, if the file has one */
};

/* Makes the folders that lead to `path`, and returns the descriptor of a new file in the last. */
int draft_open(struct draft *draft, const char *path);

/* Gives the draft the name `path`. `fd` is the draft's descriptor or a copy of it, and stays
 * open. */
int draft_publish(struct draft *draft, int fd, const char *path);

/* Like draft_publish, but returns -EEXIST if the name is taken. */
int draft_publish_if_free(struct draft *draft, int fd, const char *path);

/* Gives a new file the mode of the one that it succeeds, and its owner and group if it may. */
void draft_inherit_access(int fd, const struct stat *old);

/* Makes the file at `path` a draft, by giving it a hidden name. It needs no descriptor. */
int draft_withdraw(struct draft *draft, const char *path);

/* Leaves the file, if it has a hidden name, under that name. */
void draft_abandon(struct draft *draft);

/* Removes the hidden name of a draft that was not published. */
void draft_discard(struct draft *draft);

#endif
