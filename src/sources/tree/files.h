/* Reads files in /proc/PID, keeping descriptors open while the limit allows: it halves the cost. */
#ifndef TIMEM_SOURCES_TREE_FILES_H
#define TIMEM_SOURCES_TREE_FILES_H

#include "kernel.h"

#include "timem/base/text.h"

struct files {
    struct text text; /* the last file read */
    size_t spare_fds;
    int shortage; /* the errno of a read that lacked a descriptor or memory; the caller clears it */
};

void files_init(struct files *files);
void files_free(struct files *files);

/* Reads a file into `files->text` through `*fd`, which starts at -1, and leaves it open if `keep`.
 * Negative errno. */
int files_read(struct files *files, int *fd, struct file_name file, bool keep);
void files_close(struct files *files, int *fd);

/* Opens, reads and closes the stat of any process. */
bool files_read_stat(struct files *files, pid_t pid, struct procfs_stat *stat);

#endif
