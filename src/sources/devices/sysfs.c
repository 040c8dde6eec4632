#include "sysfs.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct path sysfs_path(const char *format, ...)
{
    const char *root = getenv("TIMEM_DEVICE_ROOT");
    struct path path;
    size_t length = (size_t)snprintf(path.text, sizeof path.text, "%.256s", root ? root : "");
    va_list values;
    va_start(values, format);
    vsnprintf(path.text + length, sizeof path.text - length, format, values);
    va_end(values);
    return path;
}

struct path sysfs_join(const char *folder, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%.440s/%.64s", folder, name);
    return path;
}

struct path sysfs_read_line(const char *folder, const char *name)
{
    struct path line;
    ssize_t length = fd_read_file(sysfs_join(folder, name).text, line.text, sizeof line.text);
    line.text[length > 0 ? strcspn(line.text, "\n") : 0] = '\0';
    errno = length < 0 ? (int)-length : EINVAL;
    return line;
}

uint64_t sysfs_read_number(const char *folder, const char *name)
{
    struct path line = sysfs_read_line(folder, name);
    const char *at = line.text;
    uint64_t number;
    return number_scan_u64(&at, &number) ? number : UINT64_MAX;
}

glob_t sysfs_list(const char *pattern)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    return found;
}
