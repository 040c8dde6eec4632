/* Files and descriptors. Errors are negative errno values; what is opened is close-on-exec. */
#ifndef TIMEM_FD_H
#define TIMEM_FD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Writes everything, waiting if the descriptor is non-blocking. */
int fd_write_all(int fd, const void *data, size_t size);

/* One read from the start of a small kernel file into a NUL-terminated string; gives its length. */
ssize_t fd_read_text(int fd, char *buffer, size_t size);
ssize_t fd_read_file(const char *path, char *buffer, size_t size);

/* The target of a symbolic link, as a NUL-terminated string; empty on failure. Gives its length. */
ssize_t fd_read_link(const char *path, char *buffer, size_t size);

/* The number after `key` at the start of a line of `text`; give the separator too: "VmRSS:". */
bool fd_find_value(const char *text, const char *key, uint64_t *value);

/* Calls `visit` for each entry of a folder whose name is a number. Allocates nothing. */
int fd_list_numbers(const char *folder, void (*visit)(void *context, int number), void *context);

/* Makes the folders that lead to `path`. */
int fd_make_parents(const char *path);

/* The descriptor that a name like /dev/stdout or /dev/fd/3 stands for, or -1. */
int fd_named(const char *path);

/* Duplicates an inherited descriptor for writing. The copy shares the job's file offset, so neither
 * overwrites the other's output. */
int fd_copy_inherited(int fd);

/* Closes `*fd` unless it is negative, and sets it to -1. */
void fd_close(int *fd);

#endif
