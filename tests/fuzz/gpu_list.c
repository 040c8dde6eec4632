#include "../../src/sources/devices/visible.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct gpu_identity found[] = {
        {.uuid = "GPU-a"}, {.uuid = "GPU-b"}, {.uuid = "GPU-c"}};
    struct visible visible = {.indexes = {0, 1, 2}, .count = ARRAY_LENGTH(found)};
    char *list = strndup((const char *)data, size);
    visible_narrow(&visible, found, list ? list : "");
    if (visible.count > ARRAY_LENGTH(found)) {
        abort();
    }
    free(list);
    return 0;
}
