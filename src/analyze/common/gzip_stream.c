#include "gzip_stream.h"

#include "timem/base/log.h"

#ifdef HAVE_ZLIB

#include "timem/base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

struct gzip_stream {
    gzFile file;
    int error; /* the first; zlib keeps only its words */
};

static ssize_t write_gzipped(void *cookie, const char *data, size_t size)
{
    struct gzip_stream *stream = cookie;
    if (!stream->error && gzfwrite(data, 1, size, stream->file) != size) {
        stream->error = errno ? errno : EIO;
    }
    return stream->error ? 0 : (ssize_t)size;
}

static int close_gzipped(void *cookie)
{
    struct gzip_stream *stream = cookie;
    if (gzclose(stream->file) != Z_OK && !stream->error) {
        stream->error = errno ? errno : EIO;
    }
    int error = stream->error;
    free(stream);
    errno = error;
    return error ? EOF : 0;
}

FILE *gzip_stream_open(int fd, const char *name)
{
    struct gzip_stream *stream = calloc(1, sizeof *stream);
    int copy = stream ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    gzFile file = copy < 0 ? NULL : gzdopen(copy, "wb");
    cookie_io_functions_t functions = {.write = write_gzipped, .close = close_gzipped};
    FILE *opened = file ? fopencookie(stream, "w", functions) : NULL;
    if (opened) {
        stream->file = file;
        return opened;
    }
    log_error("cannot write %s: %s", name, strerror(errno));
    if (file) {
        gzclose(file);
    } else {
        fd_close(&copy);
    }
    free(stream);
    return NULL;
}

#else

FILE *gzip_stream_open(int fd, const char *name)
{
    (void)fd;
    log_error("cannot write %s: this timem-report was built without zlib; leave out the .gz", name);
    return NULL;
}

#endif
