#include "timem/base/procfs.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Of the exact size, so that any read past the end is caught. */
    char *text = strndup(size ? (const char *)data : "", size);
    struct procfs_stat stat;
    if (procfs_parse_stat(text, &stat) && !memchr(stat.name, '\0', sizeof stat.name)) {
        abort();
    }
    procfs_parse_status(text, &(struct procfs_status){0});
    procfs_parse_io(text, &(struct procfs_io){0});
    procfs_parse_schedstat(text, &(struct procfs_schedstat){0});
    free(text);
    return 0;
}
