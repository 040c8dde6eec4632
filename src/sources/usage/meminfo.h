/* What the node's /proc/meminfo tells of memory that no process's `status` tells cheaply. */
#ifndef TIMEM_MEMINFO_H
#define TIMEM_MEMINFO_H

#include <stdbool.h>
#include <stdint.h>

struct meminfo {
    /* Pages that are given back with MADV_FREE move from the kernel's lists of anonymous pages to
     * those of files. Locked pages are on neither, so only a change in these means anything. */
    int64_t strays_among_files;
    int64_t missing_from_anon;
    uint64_t hugetlb_bytes; /* in use, or more if there are pages of several sizes */
};

bool meminfo_read(struct meminfo *info);

/* How much more has been given back lazily `now` than `before`. */
uint64_t meminfo_lazy_growth(const struct meminfo *before, const struct meminfo *now);

#endif
