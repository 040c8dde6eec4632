/* Small files of the kernel. TIMEM_DEVICE_ROOT names a folder that stands in for "/". */
#ifndef TIMEM_DEVICES_SYSFS_H
#define TIMEM_DEVICES_SYSFS_H

#include "timem/base/log.h"

#include <glob.h>
#include <stdint.h>

struct path {
    char text[512];
};

/* An absolute path, below that root. */
struct path sysfs_path(const char *format, ...) PRINTF_LIKE(1, 2);
struct path sysfs_join(const char *folder, const char *name);

/* The number that the file starts with. Otherwise UINT64_MAX, with errno set. */
uint64_t sysfs_read_number(const char *folder, const char *name);

/* The file's first line; empty if it cannot be read. */
struct path sysfs_read_line(const char *folder, const char *name);

/* The paths that match `pattern`, sorted. The caller calls globfree. */
glob_t sysfs_list(const char *pattern);

#endif
