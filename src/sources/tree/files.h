/* Reads files in /proc/PID, keeping descriptors open while the limit allows: it halves the cost. */
#ifndef TIMEM_SOURCES_TREE_FILES_H
#define TIMEM_SOURCES_TREE_FILES_H

#include "timem/base/text.h"

#include <sys/types.h>

struct files {
    struct text text; /* the last file read */
    size_t spare_fds;
};

struct file_name {
    pid_t pid;
    pid_t tid; /* 0 for the file of the whole process */
    const char *name;
};

void files_init(struct files *files);
void files_free(struct files *files);

/* Reads through `*fd`, which starts at -1, and leaves it open if `keep`. Negative errno. */
int files_read(struct files *files, int *fd, struct file_name file, bool keep);
void files_close(struct files *files, int *fd);

#endif
