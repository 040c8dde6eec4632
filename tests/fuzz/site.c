/* The input is a site.json. */
#include "timem/job/site.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text fault = {0};
    struct site site = site_parse((const char *)data, size, &fault);
    double share = site.thresholds.idle_cpus_busy_below;
    if (!(share >= 0 && share <= 1)) {
        abort();
    }
    cJSON_Delete(site.findings);
    text_free(&fault);
    return 0;
}
