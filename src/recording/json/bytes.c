#include "bytes.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef HAVE_ZLIB
#include <zlib.h>
#endif

#define CHUNK_SIZE 32768

/* Enough to hold a sample's time, which no other run has. Inode numbers are used again at once. */
#define SEAL_SIZE 2048

/* More than a whole gzip file can end in. */
#define ZEROS_MAX 16

struct bytes {
    int fd;
    off_t start;
    off_t next;
    off_t end;
    off_t last_member; /* once bytes_find_last_member has found it */
    struct stat opened;
    const char *problem;
    bool packed;
    bool stop_short;
    uint64_t delivered;
    char seal[SEAL_SIZE]; /* while detached: the stored bytes before `next` */
    size_t seal_size;
#ifdef HAVE_ZLIB
    z_stream inflater;
#endif
    unsigned char *chunk; /* CHUNK_SIZE bytes, only if they are packed */
};

static ssize_t read_at(const struct bytes *bytes, off_t from, void *buffer, size_t size)
{
    size = u64_min(size, u64_excess((uint64_t)bytes->end, (uint64_t)from));
    size_t done = 0;
    while (done < size) {
        ssize_t count = pread(bytes->fd, (char *)buffer + done, size - done, from + (off_t)done);
        if (count == 0) {
            break;
        }
        if (count > 0) {
            done += (size_t)count;
        } else if (errno != EINTR) {
            return -1;
        }
    }
    return (ssize_t)done;
}

static ssize_t read_stored(struct bytes *bytes, void *buffer, size_t size)
{
    ssize_t count = read_at(bytes, bytes->next, buffer, size);
    if (count < 0) {
        bytes->problem = strerror(errno);
    } else {
        bytes->next += count;
    }
    return count;
}

ssize_t bytes_peek(const struct bytes *bytes, uint64_t offset, char *buffer, size_t size)
{
    return bytes->packed ? -1 : read_at(bytes, bytes->start + (off_t)offset, buffer, size);
}

#ifdef HAVE_ZLIB
static void restart_inflater(struct bytes *bytes)
{
    enum {
        GZIP_WRAPPER = 16
    };
    inflateEnd(&bytes->inflater);
    bytes->inflater = (z_stream){0};
    bytes->chunk = bytes->chunk ? bytes->chunk : malloc(CHUNK_SIZE);
    if (!bytes->chunk || inflateInit2(&bytes->inflater, MAX_WBITS + GZIP_WRAPPER) != Z_OK) {
        bytes->problem = strerror(ENOMEM);
    }
}

/* A stream that stops short just ends: what it held is then a torn recording. */
static ssize_t read_packed(struct bytes *bytes, char *buffer, size_t size)
{
    z_stream *inflater = &bytes->inflater;
    inflater->next_out = (unsigned char *)buffer;
    inflater->avail_out = (unsigned)size;
    while (inflater->avail_out > 0 && !bytes->problem) {
        if (inflater->avail_in == 0) {
            ssize_t count = read_stored(bytes, bytes->chunk, CHUNK_SIZE);
            inflater->next_in = bytes->chunk;
            inflater->avail_in = count > 0 ? (unsigned)count : 0;
        }
        int status = inflate(inflater, Z_NO_FLUSH);
        if (status == Z_STREAM_END) {
            inflateReset(inflater);
        } else if (status == Z_BUF_ERROR) {
            bytes->stop_short = inflater->total_in > 0;
            break;
        } else if (status != Z_OK) {
            bytes->problem = "the gzip data is damaged";
        }
    }
    return bytes->problem ? -1 : (ssize_t)(size - inflater->avail_out);
}
#else
static void restart_inflater(struct bytes *bytes)
{
    bytes->problem = "this timem-report was built without zlib: pipe the file through zcat";
}

static ssize_t read_packed(struct bytes *bytes, char *buffer, size_t size)
{
    (void)bytes, (void)buffer, (void)size;
    return -1;
}
#endif

/* After a crash, or on a shared file system, zeros can stand for the last data. They would unpack
 * to nonsense. */
static void find_end(struct bytes *bytes)
{
    char block[512];
    off_t end = bytes->opened.st_size;
    for (size_t left = 0; bytes->packed && left == 0 && end > bytes->start;) {
        left = u64_min(sizeof block, (uint64_t)(end - bytes->start));
        if (pread(bytes->fd, block, left, end - (off_t)left) != (ssize_t)left) {
            break;
        }
        for (; left > 0 && block[left - 1] == 0; left--) {
            end--;
        }
    }
    bytes->end = bytes->opened.st_size - end > ZEROS_MAX ? end : bytes->opened.st_size;
}

static void recognize(struct bytes *bytes)
{
    static const struct {
        const char *magic;
        const char *problem;
    } foreign[] = {
        {"\xff\xfe", "it is in UTF-16: pipe it through iconv -f UTF-16 -t UTF-8"},
        {"\xfe\xff", "it is in UTF-16: pipe it through iconv -f UTF-16 -t UTF-8"},
        {"\x28\xb5\x2f\xfd", "it is compressed with zstd: pipe it through zstdcat"},
        {"\xfd\x37\x7a\x58", "it is compressed with xz: pipe it through xzcat"},
        {"BZh", "it is compressed with bzip2: pipe it through bzcat"},
    };
    char first[4] = {0};
    read_stored(bytes, first, sizeof first);
    bytes->next = bytes->start;
    for (size_t i = 0; i < ARRAY_LENGTH(foreign); i++) {
        if (memcmp(first, foreign[i].magic, strlen(foreign[i].magic)) == 0) {
            bytes->problem = foreign[i].problem;
        }
    }
    bytes->packed = memcmp(first, "\x1f\x8b", 2) == 0;
    if (bytes->packed) {
        find_end(bytes);
        restart_inflater(bytes);
    }
}

int bytes_open(int fd, off_t start, struct bytes **bytes)
{
    struct stat opened;
    *bytes = fstat(fd, &opened) == 0 ? calloc(1, sizeof **bytes) : NULL;
    if (!*bytes) {
        int error = errno;
        close(fd);
        return -error;
    }
    (*bytes)->fd = fd;
    (*bytes)->start = (*bytes)->next = start;
    (*bytes)->end = opened.st_size;
    (*bytes)->opened = opened;
    recognize(*bytes);
    return 0;
}

void bytes_close(struct bytes *bytes)
{
    if (bytes) {
#ifdef HAVE_ZLIB
        inflateEnd(&bytes->inflater);
#endif
        fd_close(&bytes->fd);
        free(bytes->chunk);
        free(bytes);
    }
}

ssize_t bytes_read(struct bytes *bytes, char *buffer, size_t size)
{
    if (bytes->problem) {
        return -1;
    }
    ssize_t count =
        (bytes->packed ? read_packed(bytes, buffer, size) : read_stored(bytes, buffer, size));
    bytes->delivered += count > 0 ? (uint64_t)count : 0;
    return count;
}

bool bytes_seek(struct bytes *bytes, uint64_t offset)
{
    if (!bytes->packed) {
        bytes->next = bytes->start + (off_t)offset;
        return true;
    }
    uint64_t origin = offset >= BYTES_LAST_MEMBER ? BYTES_LAST_MEMBER : 0;
    if (offset < bytes->delivered || origin > bytes->delivered) {
        bytes->next = origin ? bytes->last_member : bytes->start;
        bytes->delivered = origin;
        restart_inflater(bytes);
    }
    char passed[CHUNK_SIZE];
    while (bytes->delivered < offset &&
           bytes_read(bytes, passed, u64_min(sizeof passed, offset - bytes->delivered)) > 0) {
    }
    return !bytes->problem;
}

bool bytes_find_last_member(struct bytes *bytes)
{
    static const char member_start[] = {0x1f, (char)0x8b, 8, 0, 0, 0, 0, 0, 0, 3};
    char tail[CHUNK_SIZE];
    size_t size = u64_min(sizeof tail, u64_excess((uint64_t)bytes->end, (uint64_t)bytes->start));
    off_t from = bytes->end - (off_t)size;
    if (!bytes->packed || pread(bytes->fd, tail, size, from) != (ssize_t)size) {
        return false;
    }
    for (size_t at = u64_excess(size, sizeof member_start); at > 0; at--) {
        if (memcmp(tail + at, member_start, sizeof member_start) == 0) {
            bytes->last_member = from + (off_t)at;
            return true;
        }
    }
    return false;
}

bool bytes_stop_short(const struct bytes *bytes)
{
    return bytes->stop_short;
}

const char *bytes_problem(const struct bytes *bytes)
{
    return bytes->problem;
}

uint64_t bytes_size(const struct bytes *bytes)
{
    return bytes->packed ? 0 : u64_excess((uint64_t)bytes->opened.st_size, (uint64_t)bytes->start);
}

double bytes_fraction(const struct bytes *bytes)
{
    return bytes->next < bytes->opened.st_size ? (double)bytes->next / (double)bytes->opened.st_size
                                               : 1;
}

bool bytes_are_packed(const struct bytes *bytes)
{
    return bytes->packed;
}

bool bytes_have_changed(const struct bytes *bytes)
{
    struct stat now;
    return fstat(bytes->fd, &now) == 0 && (now.st_size != bytes->opened.st_size ||
                                           now.st_mtim.tv_sec != bytes->opened.st_mtim.tv_sec ||
                                           now.st_mtim.tv_nsec != bytes->opened.st_mtim.tv_nsec);
}

static size_t read_seal(struct bytes *bytes, char seal[SEAL_SIZE])
{
    size_t size = u64_min(SEAL_SIZE, (uint64_t)(bytes->next - bytes->start));
    ssize_t count = pread(bytes->fd, seal, size, bytes->next - (off_t)size);
    return count > 0 ? (size_t)count : 0;
}

void bytes_detach(struct bytes *bytes, uint64_t offset)
{
    if (!bytes->packed) {
        bytes_seek(bytes, offset);
    }
    bytes->seal_size = read_seal(bytes, bytes->seal);
    fd_close(&bytes->fd);
}

bool bytes_attach(struct bytes *bytes, int fd, const struct stat *about)
{
    bytes->fd = fd;
    bytes->opened = *about;
    find_end(bytes);
    char seal[SEAL_SIZE];
    size_t size = read_seal(bytes, seal);
    return size > 0 && size == bytes->seal_size && memcmp(seal, bytes->seal, size) == 0;
}
