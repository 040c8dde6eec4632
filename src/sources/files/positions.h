/* Traces a process's I/O to its open files, by how far their positions move between two looks. It
 * reads only /proc and never touches a file, so a dead mount cannot hold it up. Start from {0}. */
#ifndef TIMEM_FILES_POSITIONS_H
#define TIMEM_FILES_POSITIONS_H

#include "mounts.h"

#define DESCRIPTORS_MAX 128

struct cursor {
    uint64_t file;  /* a hash of the path and the inode */
    uint64_t owner; /* the process and descriptor; 0 for the standard three, which are inherited */
    uint64_t position;
};

struct positions {
    struct mounts mounts;
    struct row_list traced; /* of file_io_type; the caller takes rows out */

    /* The oldest make room for new ones. */
    struct cursor cursors[4 * DESCRIPTORS_MAX];
    size_t cursors_made;
};

struct io_process {
    pid_t pid;
    uint64_t start_ns;
    uint64_t chosen_at_chars;
    bool has_reaped; /* so its counts hold those of children too */

    /* Bytes read and written as of the last look. They start at 0, unless timem attached. */
    bool has_counts;
    uint64_t chars[2];
};

void positions_look(struct positions *positions, struct io_process *process);
void positions_free(struct positions *positions);

#endif
