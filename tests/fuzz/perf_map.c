#include "../../src/sources/profile/perf_map.h"
#include "../../src/sources/profile/python/lines.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What the job's own process writes for us to read: its perf map, and Python's tables of lines. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct perf_map map = {0};
    size_t taken = size ? perf_map_parse(&map, (const char *)data, size) : 0;
    const char *name = perf_map_find(&map, 0x1010);
    if (taken > size || (name && (!*name || strchr(name, '\n')))) {
        abort();
    }
    perf_map_free(&map);
    for (enum line_format format = LINES_STEPS; format <= LINES_LOCATIONS; format++) {
        line_table_find(&(struct line_table){format, 1, data, size}, size);
    }
    return 0;
}
