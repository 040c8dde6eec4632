/* What the node's /proc/meminfo tells of memory that no process's `status` tells cheaply. */
#ifndef TIMEM_MEMINFO_H
#define TIMEM_MEMINFO_H

#include <stdbool.h>
#include <stdint.h>

struct meminfo {
    /* Pages that were given back with MADV_FREE join the lists of file pages without being page
     * cache. Locked files do the reverse, so only a change in this figure means anything. */
    int64_t lazy_bytes;
    uint64_t hugetlb_bytes; /* in use, or more if there are pages of several sizes */
};

bool meminfo_read(struct meminfo *info);

#endif
