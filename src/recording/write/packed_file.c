#include "packed_file.h"

#include "cut_points.h"
#include "deflater.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The summary's counts gain digits when writes are given up. */
#define END_SLACK 64

/* The layouts of RFC 1952 and RFC 1951. The member has no name and no time, and is from Unix. */
static const char member_start[] = {0x1f, (char)0x8b, 8, 0, 0, 0, 0, 0, 0, 3};
static const char empty_block[] = {0, 0, 0, (char)0xff, (char)0xff};
static const char empty_last_block[] = {3, 0};
#define MEMBER_END_SIZE (sizeof empty_last_block + 2 * sizeof(uint32_t))

/* The end of a write. */
struct stop {
    off_t file_size; /* first, for cut_points_thin */
    struct line_end line;
    uint64_t member_size; /* unpacked; 0 between members */
    uint32_t member_crc;
};

struct packed_file {
    struct sink *sink;
    struct deflater *deflater;
    struct text out;
    off_t extent;  /* of what is in the file, which a failure may leave beyond the last stop */
    off_t reached; /* by the last write, whole or not */
    struct stop stops[CUT_POINTS_MAX]; /* oldest first */
    size_t last;
};

struct packed_file *packed_file_create(struct sink *sink)
{
    struct packed_file *file = calloc(1, sizeof *file);
    struct deflater *deflater = file ? deflater_create() : NULL;
    if (!deflater) {
        free(file);
        return NULL;
    }
    file->sink = sink;
    file->deflater = deflater;
    return file;
}

void packed_file_destroy(struct packed_file *file)
{
    if (file) {
        deflater_destroy(file->deflater);
        text_free(&file->out);
        free(file);
    }
}

static void pack(struct packed_file *file, struct stop *stop, const char *lines, size_t size)
{
    if (stop->member_size == 0) {
        deflater_forget(file->deflater);
        text_add_bytes(&file->out, member_start, sizeof member_start);
    }
    deflater_add(file->deflater, lines, size, &stop->member_crc, &file->out);
    stop->member_size += size;
}

static void end_member(struct packed_file *file, struct stop *stop)
{
    if (stop->member_size > 0) {
        uint32_t trailer[] = {htole32(stop->member_crc), htole32((uint32_t)stop->member_size)};
        text_add_bytes(&file->out, empty_last_block, sizeof empty_last_block);
        text_add_bytes(&file->out, (const char *)trailer, sizeof trailer);
    }
    stop->member_size = stop->member_crc = 0;
}

static off_t end_of_output(const struct packed_file *file)
{
    return file->stops[file->last].file_size + (off_t)file->out.length;
}

static void cut(struct packed_file *file, off_t size)
{
    if (file->extent > size && !file->sink->is_stream && sink_truncate(file->sink, size)) {
        file->extent = size;
    }
}

static int write_output(struct packed_file *file)
{
    off_t start = file->stops[file->last].file_size;
    size_t written = 0;
    int error = file->out.failed
                    ? -ENOMEM
                    : sink_write(file->sink, start, file->out.data, file->out.length, &written);
    file->reached = start + (off_t)written;
    if (!file->sink->is_stream && file->reached > file->extent) {
        file->extent = file->reached;
    }
    return error;
}

static void add_stop(struct packed_file *file, const struct stop *stop)
{
    file->stops[++file->last] = *stop;
    file->last = cut_points_thin(file->stops, file->last + 1, sizeof *stop) - 1;
}

int packed_file_add(struct packed_file *file, const char *lines, size_t size,
                    const struct line_end *end)
{
    bool is_header = end->offset == (off_t)size;
    if (is_header) {
        file->last = 0;
        file->stops[0] = (struct stop){0};
    }
    struct stop stop = file->stops[file->last];
    text_truncate(&file->out, 0);
    pack(file, &stop, lines, size);
    /* Empty blocks cover what is left of a longer header: a kill could come before a cut. */
    while (!file->out.failed &&
           end_of_output(file) + (off_t)(is_header ? MEMBER_END_SIZE : 0) < file->extent) {
        text_add_bytes(&file->out, empty_block, sizeof empty_block);
    }
    if (is_header) {
        end_member(file, &stop);
    }
    int error = write_output(file);
    if (error) {
        deflater_forget(file->deflater);
        cut(file, stop.file_size);
        return error;
    }
    stop.line = *end;
    stop.file_size = file->reached;
    add_stop(file, &stop);
    return 0;
}

int packed_file_end(struct packed_file *file, const char *lines, size_t size)
{
    struct stop stop = file->stops[file->last];
    text_truncate(&file->out, 0);
    end_member(file, &stop);
    if (size > 0) {
        pack(file, &stop, lines, size);
        end_member(file, &stop);
    }
    /* No further, since another program could take the space that this needs. */
    cut(file, end_of_output(file));
    int error = write_output(file);
    if (error && size == 0) {
        cut(file, stop.file_size);
    }
    return error;
}

bool packed_file_make_room(struct packed_file *file, struct line_end *kept)
{
    off_t limit = file->reached - (off_t)file->out.length - END_SLACK;
    size_t last = file->last;
    while (last > 0 && file->stops[last].file_size > limit) {
        last--;
    }
    const struct stop *stop = &file->stops[last];
    if (file->sink->is_stream || stop->file_size == 0 || stop->file_size > limit) {
        return false;
    }
    file->last = last;
    *kept = stop->line;
    return true;
}
