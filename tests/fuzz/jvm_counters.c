#include "../../src/sources/limits/jvm_counters.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jvm_counters counters;
    if (jvm_counters_parse(data, size, &counters) &&
        (counters.kept_bytes > counters.used_bytes || counters.percent > 100)) {
        abort();
    }
    return 0;
}
