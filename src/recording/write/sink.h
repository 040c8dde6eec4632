/* Where a recording's bytes go: a file of our own, or a device or pipe that is only appended to.
 * Errors are negative errno values. */
#ifndef TIMEM_WRITE_SINK_H
#define TIMEM_WRITE_SINK_H

#include "timem/base/draft.h"

#include <stdbool.h>
#include <sys/types.h>

struct sink {
    int fd; /* -1 for a pipe that has no reader yet */
    bool is_stream;
    char *path; /* absolute for a file, since the job may move our working folder */
    struct draft draft;
};

/* Makes a new file beside `name`, which stays as it is. Never waits for a pipe's reader. */
int sink_open(struct sink *sink, const char *name);

/* Gives a file its name, replacing whatever had it. Once only, and not for a stream. */
int sink_publish(struct sink *sink);

/* A stream ignores `offset`. Even on failure, `written` says how far the write got. */
int sink_write(struct sink *sink, off_t offset, const char *data, size_t size, size_t *written);

/* If the name no longer leads to our file, puts a copy back there and returns 1. Calls
 * `progressed` as the copy grows. */
int sink_restore(struct sink *sink, void (*progressed)(void *), void *context);

/* Removes a file that was never published. Network file systems report lost writes here. */
int sink_close(struct sink *sink);

#endif
