/* A file's bytes as they were when it was opened, unpacked if they are gzipped. The descriptor's
 * own position is never moved, so one descriptor can serve several readers. */
#ifndef TIMEM_JSON_BYTES_H
#define TIMEM_JSON_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

struct bytes;

/* Takes over `fd`, a regular file whose content begins at `start`. Negative errno. */
int bytes_open(int fd, off_t start, struct bytes **bytes);
void bytes_close(struct bytes *bytes);

/* Fills the buffer unless the end comes first. -1 on failure, which bytes_problem names. */
ssize_t bytes_read(struct bytes *bytes, char *buffer, size_t size);
bool bytes_seek(struct bytes *bytes, uint64_t offset);
const char *bytes_problem(const struct bytes *bytes);

/* For any thread: reads without moving on. -1 on failure, and for packed bytes. */
ssize_t bytes_peek(const struct bytes *bytes, uint64_t offset, char *buffer, size_t size);

/* Whether packed bytes end with a short gzip member of their own, as timem writes it. Its true
 * offset is not known, so bytes_seek goes there for BYTES_LAST_MEMBER. */
#define BYTES_LAST_MEMBER ((uint64_t)1 << 62)
bool bytes_find_last_member(struct bytes *bytes);

/* At the end: whether packed bytes broke off inside a member, whose checksum is then missing. */
bool bytes_stop_short(const struct bytes *bytes);

/* How many bytes there are; 0 if they are packed, since only reading them all would tell. */
uint64_t bytes_size(const struct bytes *bytes);

/* How much of the file has been read, from 0 to 1. */
double bytes_fraction(const struct bytes *bytes);
bool bytes_are_packed(const struct bytes *bytes);

/* Whether someone has written to the file since it was opened. */
bool bytes_have_changed(const struct bytes *bytes);

/* For a file that grows. bytes_detach closes the descriptor; the next read will be at `offset` or,
 * if the bytes are packed, where the last one ended. bytes_attach takes over a new descriptor, and
 * is false if that file does not hold what was read last: it is another, or was cut. */
void bytes_detach(struct bytes *bytes, uint64_t offset);
bool bytes_attach(struct bytes *bytes, int fd, const struct stat *about);

#endif
