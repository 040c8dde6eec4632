/* Where a recording's bytes go: a file of our own, or a device or pipe that is only appended to.
 * Errors are negative errno values. */
#ifndef TIMEM_WRITE_SINK_H
#define TIMEM_WRITE_SINK_H

#include "replacement.h"

#include <stdbool.h>
#include <sys/types.h>

struct sink {
    int fd; /* -1 for a pipe that has no reader yet */
    bool is_stream;
    bool has_reserve;
    bool has_ballast; /* a second file, which holds the reserve's room until there is a reserve */
    int ballast;
    struct text path; /* absolute for a file, since the job may move our working folder */
    size_t name_from; /* where the name that the user gave starts in `path` */
    struct draft draft;
    struct replacement replacement;
};

/* Makes a new file beside `name`, which stays as it is. Never waits for a pipe's reader. */
int sink_open(struct sink *sink, const char *name);

/* The name as it was given, or the one that was taken instead. */
const char *sink_name(const struct sink *sink);

/* Gives a file its name, by the rules of `replacement`. Once only, and not for a stream. Returns
 * NULL, or why not. */
const char *sink_publish(struct sink *sink);

/* A job that fills the disk early leaves too few samples to give way to the summary. This claims
 * blocks beyond the end of the file, which later lines use up, and every truncation frees. */
void sink_reserve_room(struct sink *sink);

/* Frees the ballast's room for the last write. */
void sink_drop_ballast(struct sink *sink);

/* Deletes the file that was replaced. Without this call, sink_close puts it back. */
void sink_confirm(struct sink *sink);

/* On NFS, makes later writes go straight to the server. Linux lets no process end whose cached
 * writes a dead server has yet to take, but it can kill one that waits for a direct write. */
void sink_bypass_nfs_cache(struct sink *sink);

/* For another thread than the one that is stuck in the sink, before the exit. The file's last close
 * then falls to the stuck thread, where the exit can interrupt it. */
void sink_abandon(const struct sink *sink);

/* A stream ignores `offset`. Even on failure, `written` says how far the write got. */
int sink_write(struct sink *sink, off_t offset, const char *data, size_t size, size_t *written);

/* Of a file. */
bool sink_truncate(struct sink *sink, off_t size);

/* If our file has left its folder, puts a copy back there and says so. Calls `progressed`
 * as the copy grows. Returns NULL, or why the recording is lost. */
const char *sink_restore(struct sink *sink, void (*progressed)(void *), void *context);

/* Network file systems report lost writes here. */
int sink_close(struct sink *sink);

/* Also closes, and removes a file that was never published. */
void sink_free(struct sink *sink);

#endif
