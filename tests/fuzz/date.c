/* The input is the value of --since. */
#include "timem/base/date.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup(size ? (const char *)data : "", size);
    struct date_span span;
    if (date_parse(text, UINT64_C(1) << 60, &span) &&
        (span.from_ns > span.to_ns || span.to_ns > INT64_MAX)) {
        abort();
    }
    free(text);
    return 0;
}
