/* All of timem's calls to zlib. */
#include "timem/recording/gzip.h"

#include "deflater.h"

#ifdef HAVE_ZLIB

#include "timem/base/dynlib.h"
#include "timem/base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

/* A sample is most like the one before it, so 8 KiB of history packs as well as zlib's usual 32.
 * With these, the state takes 46 KiB and not 262. */
#define WINDOW_BITS 13
#define MEMORY_LEVEL 4

#define OUTPUT_STEP 4096

struct zlib {
    DYNLIB_MEMBER(crc32);
    DYNLIB_MEMBER(deflate);
    DYNLIB_MEMBER(deflateEnd);
    DYNLIB_MEMBER(deflateInit2_);
    DYNLIB_MEMBER(deflateReset);
    DYNLIB_MEMBER(gzclose);
    DYNLIB_MEMBER(gzdopen);
    DYNLIB_MEMBER(gzread);
};

static struct zlib zlib;

struct deflater {
    z_stream stream;
};

const char *gzip_load(void)
{
    static const struct dynlib_symbol symbols[] = {
        DYNLIB_SYMBOL(struct zlib, crc32),        DYNLIB_SYMBOL(struct zlib, deflate),
        DYNLIB_SYMBOL(struct zlib, deflateEnd),   DYNLIB_SYMBOL(struct zlib, deflateInit2_),
        DYNLIB_SYMBOL(struct zlib, deflateReset), DYNLIB_SYMBOL(struct zlib, gzclose),
        DYNLIB_SYMBOL(struct zlib, gzdopen),      DYNLIB_SYMBOL(struct zlib, gzread)};
    return dynlib_load(ZLIB_LIBRARY, symbols, ARRAY_LENGTH(symbols), &zlib);
}

ssize_t gzip_read_opening(const char *path, char *buffer, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return -errno;
    }
    gzFile file = zlib.gzdopen(fd, "rb");
    int count = file ? zlib.gzread(file, buffer, (unsigned)size - 1) : 0;
    buffer[count > 0 ? count : 0] = '\0';
    if (file) {
        zlib.gzclose(file);
    } else {
        close(fd);
    }
    return count > 0 ? count : 0;
}

struct deflater *deflater_create(void)
{
    struct deflater *deflater = calloc(1, sizeof *deflater);
    if (deflater && zlib.deflateInit2_(&deflater->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                                       -WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY, ZLIB_VERSION,
                                       (int)sizeof(z_stream)) != Z_OK) {
        free(deflater);
        return NULL;
    }
    return deflater;
}

void deflater_destroy(struct deflater *deflater)
{
    if (deflater) {
        zlib.deflateEnd(&deflater->stream);
        free(deflater);
    }
}

void deflater_add(struct deflater *deflater, const char *data, size_t size, uint32_t *crc,
                  struct text *out)
{
    z_stream *stream = &deflater->stream;
    stream->next_in = (const unsigned char *)data;
    stream->avail_in = (unsigned)size;
    *crc = (uint32_t)zlib.crc32(*crc, stream->next_in, stream->avail_in);
    stream->avail_out = 0;
    for (char *room; stream->avail_out == 0 && (room = text_reserve(out, OUTPUT_STEP));) {
        stream->next_out = (unsigned char *)room;
        stream->avail_out = OUTPUT_STEP;
        zlib.deflate(stream, Z_SYNC_FLUSH);
        out->length += OUTPUT_STEP - stream->avail_out;
    }
}

void deflater_forget(struct deflater *deflater)
{
    zlib.deflateReset(&deflater->stream);
}

#else

const char *gzip_load(void)
{
    return "this build of timem left it out";
}

ssize_t gzip_read_opening(const char *path, char *buffer, size_t size)
{
    (void)path, (void)buffer, (void)size;
    return 0;
}

struct deflater *deflater_create(void)
{
    return NULL;
}

void deflater_destroy(struct deflater *deflater)
{
    (void)deflater;
}

void deflater_add(struct deflater *deflater, const char *data, size_t size, uint32_t *crc,
                  struct text *out)
{
    (void)deflater, (void)data, (void)size, (void)crc, (void)out;
}

void deflater_forget(struct deflater *deflater)
{
    (void)deflater;
}

#endif
