/* gzip for timem itself, which loads zlib only when a name asks for it. */
#ifndef TIMEM_RECORDING_GZIP_H
#define TIMEM_RECORDING_GZIP_H

#include <sys/types.h>

#define GZIP_RECORDING_SUFFIX ".jsonl.gz"

/* Before anything else here, from the main thread. Returns NULL, or why it failed. */
const char *gzip_load(void);

/* The start of what a file holds, unpacked and ended with a NUL: its length, or a negative errno.
 */
ssize_t gzip_read_opening(const char *path, char *buffer, size_t size);

#endif
