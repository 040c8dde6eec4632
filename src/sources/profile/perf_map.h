/* /tmp/perf-PID.map, in which a just-in-time compiler names its code: lines of a start and a size
 * in hexadecimal, and a name. A later line wins over an earlier one. Start from {0}. */
#ifndef TIMEM_PROFILE_PERF_MAP_H
#define TIMEM_PROFILE_PERF_MAP_H

#include "timem/base/idmap.h"
#include "timem/base/text.h"

#include <sys/types.h>

struct perf_map {
    struct idmap by_page; /* the pieces of code in each, newest first */
    size_t pieces;
    struct text names;

    off_t parsed_bytes;
    char last_bytes[32]; /* of those, to tell a file that grew from one that was written anew */
};

/* Takes whole lines, skips those that it cannot use, and returns the bytes that it took. */
size_t perf_map_parse(struct perf_map *map, const char *bytes, size_t size);

/* Reads what was added to the process's perf map. Anyone can write to /tmp, so it must be a plain
 * file with one name, which `owner` has written since `since_unix_ns`. */
void perf_map_update(struct perf_map *map, pid_t pid, uid_t owner, uint64_t since_unix_ns);

/* The name of the code at `address`, or NULL. The name lasts until the map changes. */
const char *perf_map_find(const struct perf_map *map, uint64_t address);
void perf_map_free(struct perf_map *map);

#endif
