#include "timem/base/procfs.h"
#include "timem/base/cpu_list.h"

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
    procfs_parse_last_cpu(text);
    cpu_list_parse(text, sizeof(cpu_set_t), &(cpu_set_t){0});
    free(text);
    return 0;
}
