#ifndef TIMEM_ANALYZE_GZIP_STREAM_H
#define TIMEM_ANALYZE_GZIP_STREAM_H

#include <stdio.h>

/* A stream that gzips to a copy of `fd`. Its fclose fails, with errno, if any write did. NULL on
 * failure, which is logged with `name`. */
FILE *gzip_stream_open(int fd, const char *name);

#endif
