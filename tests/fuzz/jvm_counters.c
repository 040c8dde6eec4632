#include "../../src/sources/limits/jvm_counters.h"

#include "timem/model/heap_rules.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jvm_counters counters;
    if (jvm_counters_parse(data, size, &counters) &&
        (counters.kept_bytes > counters.used_bytes || counters.percent > 100)) {
        abort();
    }
    /* The same bytes as a command line, which ends with a NUL. */
    char *settings = calloc(size + 1, 1);
    for (const struct heap_rule *rule = heap_rules; settings && rule->name; rule++) {
        memcpy(settings, data, size);
        heap_rule_set_bytes(rule, settings, size);
        if (heap_rule_percent(rule, settings, size) > 100) {
            abort();
        }
    }
    free(settings);
    return 0;
}
