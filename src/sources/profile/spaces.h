/* The address space of each process, kept up from perf's records. It is the space as it was at the
 * record in hand, however long ago that was. */
#ifndef TIMEM_PROFILE_SPACES_H
#define TIMEM_PROFILE_SPACES_H

#include "images.h"
#include "timem/base/idmap.h"
#include "timem/sources/perf.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    struct image *image;
};

struct space {
    pid_t pid;
    char comm[16];
    size_t threads;
    uint64_t start_ns;        /* of the program, on the boot clock; 0 if it was not seen */
    uint64_t gaps;            /* the table's count when this was last known to be right */
    struct mapping *mappings; /* code only, in order, without overlaps */
    size_t count;
    size_t capacity;
};

/* Start from {.images = ...}. */
struct spaces {
    struct images *images;
    struct idmap by_pid;
    uint64_t gaps; /* how often records were lost */
};

/* Applies a record of any type but a sample. */
void spaces_update(struct spaces *spaces, const struct perf_record *record);

/* NULL without memory. */
const struct space *spaces_find(struct spaces *spaces, pid_t pid);
void spaces_free(struct spaces *spaces);

const struct mapping *space_mapping(const struct space *space, uint64_t address);

static inline uint64_t mapping_file_offset(const struct mapping *mapping, uint64_t address)
{
    return address - mapping->start + mapping->file_offset;
}

#endif
