/* Traced calls, summed by name and by file: the summary's `syscalls` and `files`. The tracer and
 * the readers both count with these. Start from {0}; row_write and row_free take the types. */
#ifndef TIMEM_TABLES_SYSCALLS_H
#define TIMEM_TABLES_SYSCALLS_H

#include "timem/tables/rows.h"

#define FILES_HELD_MAX 4096

struct call_counts {
    const char *name;
    const char *family;
    uint64_t calls;
    uint64_t errors;
    uint64_t time_ns;
};

struct call_totals {
    struct call_counts all;
    struct row_list by_name;
    cJSON *filter;
    uint64_t filter_changes;
};

extern const struct row_type call_totals_type;
extern const struct row_type file_totals_type; /* of a struct file_totals */

struct file_totals {
    struct row_list top;
};

/* These give false without memory. */
bool call_totals_add(struct call_totals *totals, const struct call_counts *call);

/* Takes any call, and counts those on a path, which is NULL if it is not known. */
bool file_totals_add(struct file_totals *totals, const char *path, const char *call, uint64_t bytes,
                     uint64_t time_ns);

#endif
