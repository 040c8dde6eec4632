#include "perf_map.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PAGE_BITS 12
#define CODE_BYTES_MAX ((uint64_t)16 << 20)
#define NAME_BYTES_KEPT 1024
#define CHUNK_BYTES 65536

/* Limits on the names kept, past which the older ones are forgotten, and on how much of a file is
 * read. */
#define PIECES_MAX 500000
#define NAMES_BYTES_MAX ((size_t)32 << 20)
#define FILE_BYTES_MAX ((off_t)1 << 30)

struct piece {
    uint64_t start;
    uint32_t size;
    uint32_t name;
    struct piece *older;
};

static void free_pieces(void *newest)
{
    for (struct piece *piece = newest, *older; piece; piece = older) {
        older = piece->older;
        free(piece);
    }
}

static void forget_names(struct perf_map *map)
{
    idmap_free(&map->by_page, free_pieces);
    text_free(&map->names);
    map->pieces = 0;
}

void perf_map_free(struct perf_map *map)
{
    forget_names(map);
    *map = (struct perf_map){0};
}

static void add_code(struct perf_map *map, uint64_t start, uint64_t size, const char *name,
                     size_t name_bytes)
{
    if (map->pieces > PIECES_MAX || map->names.length > NAMES_BYTES_MAX) {
        forget_names(map);
    }
    uint32_t name_at = (uint32_t)map->names.length;
    text_add_bytes(&map->names, name, u64_min(name_bytes, NAME_BYTES_KEPT));
    text_add_bytes(&map->names, "", 1);
    for (uint64_t page = start >> PAGE_BITS;
         !map->names.failed && page <= (start + size - 1) >> PAGE_BITS; page++) {
        struct piece *older = idmap_get(&map->by_page, page);
        struct piece *piece = malloc(sizeof *piece);
        if (!piece || !idmap_put(&map->by_page, page, piece)) {
            free(piece);
            return;
        }
        *piece = (struct piece){start, (uint32_t)size, name_at, older};
        map->pieces++;
    }
}

/* The line's newline ends each scan. */
static bool scan_hex(const char **cursor, uint64_t *value)
{
    if (!isxdigit((unsigned char)**cursor)) {
        return false;
    }
    char *end;
    *value = strtoull(*cursor, &end, 16);
    *cursor = end;
    while (isblank((unsigned char)**cursor)) {
        (*cursor)++;
    }
    return *cursor > end;
}

size_t perf_map_parse(struct perf_map *map, const char *bytes, size_t size)
{
    const char *line = bytes;
    for (const char *end; (end = memchr(line, '\n', size - (size_t)(line - bytes)));
         line = end + 1) {
        uint64_t start;
        uint64_t length;
        if (scan_hex(&line, &start) && scan_hex(&line, &length) && line < end && *line &&
            length > 0 && length <= CODE_BYTES_MAX && start < UINT64_MAX - length) {
            add_code(map, start, length, line, (size_t)(end - line));
        }
    }
    return (size_t)(line - bytes);
}

static bool is_trusted(const struct stat *status, uid_t owner, uint64_t since_unix_ns)
{
    uint64_t written_ns =
        (uint64_t)status->st_mtim.tv_sec * NS_PER_S + (uint64_t)status->st_mtim.tv_nsec;
    return S_ISREG(status->st_mode) && status->st_nlink == 1 && status->st_uid == owner &&
           written_ns >= since_unix_ns;
}

static void read_last_bytes(const struct perf_map *map, int fd, char *out)
{
    size_t size = u64_min((uint64_t)map->parsed_bytes, sizeof map->last_bytes);
    memset(out, 0, sizeof map->last_bytes);
    if (pread(fd, out, size, map->parsed_bytes - (off_t)size) < 0) {
        out[0] = '\0';
    }
}

static void read_added(struct perf_map *map, int fd, off_t size)
{
    char chunk[CHUNK_BYTES];
    read_last_bytes(map, fd, chunk);
    if (memcmp(chunk, map->last_bytes, sizeof map->last_bytes) != 0) {
        perf_map_free(map);
    }
    while (map->parsed_bytes < size && map->parsed_bytes < FILE_BYTES_MAX) {
        ssize_t got = pread(fd, chunk, sizeof chunk, map->parsed_bytes);
        size_t taken = got > 0 ? perf_map_parse(map, chunk, (size_t)got) : 0;
        if (taken == 0 && got < (ssize_t)sizeof chunk) {
            break; /* the rest of the line is yet to come */
        }
        map->parsed_bytes += taken ? (off_t)taken : got;
    }
    read_last_bytes(map, fd, map->last_bytes);
}

void perf_map_update(struct perf_map *map, pid_t pid, uid_t owner, uint64_t since_unix_ns)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", pid);
    /* Check the file's type before opening it, since opening a pipe or a device has effects; and
     * again after, in case it was swapped. */
    struct stat status;
    if (lstat(path, &status) != 0 || !is_trusted(&status, owner, since_unix_ns)) {
        return;
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        return;
    }
    if (fstat(fd, &status) == 0 && is_trusted(&status, owner, since_unix_ns)) {
        read_added(map, fd, status.st_size);
    }
    close(fd);
}

const char *perf_map_find(const struct perf_map *map, uint64_t address)
{
    const struct piece *piece = idmap_get(&map->by_page, address >> PAGE_BITS);
    while (piece && address - piece->start >= piece->size) {
        piece = piece->older;
    }
    return piece ? map->names.data + piece->name : NULL;
}
