#include "timem/model/heap_rules.h"

#include "timem/base/number.h"

#include <stdlib.h>
#include <string.h>

#define MIB (UINT64_C(1) << 20)

/* clang-format off */
const struct heap_rule heap_rules[] = {
    {"java", "Java", "/libjvm.so", "-Xmx", "m", {"-Xmx", "-XX:MaxHeapSize=", "-XX:MaxRAM="},
     .percent = 25, .small_heap_bytes = 126 * MIB, .small_percent = 50,
     .fast_limit_bytes = 1792 * MIB, .fast_option = "-XX:+UseG1GC",
     .collector_spellings = {"+UseG1GC", "+UseParallelGC", "+UseSerialGC"}},
    {"node", "Node.js", "/libnode.so", "--max-old-space-size=", "",
     {"--max-old-space-size", "--max_old_space_size", "--max-heap-size"},
     .percent = 50, .small_heap_bytes = 256 * MIB, .small_percent = 100,
     .large_heap_bytes = 2048 * MIB, .large_limit_bytes = 16384 * MIB, .aborts = true,
     .fast_limit_bytes = 4096 * MIB, .fast_option = "--max-semi-space-size=16",
     .collector_spellings = {"--max-semi-space-size", "--max_semi_space_size"}},
    {"dotnet", ".NET", "/libcoreclr.so", "DOTNET_GCHeapHardLimit=", NULL, {"_GCHeapHardLimit="},
     .percent = 75, .aborts = true},
    /* Julia's heap may pass its target, but it then collects all the time. */
    {"julia", "Julia", "/libjulia.so", "--heap-size-hint=", "M",
     {"--heap-size-hint", "JULIA_HEAP_SIZE_HINT="},
     .percent = 80, .reserve_bytes = 250 * MIB, .aborts = true},
    {0}};
/* clang-format on */

const struct heap_rule *heap_rule_find(const char *name)
{
    for (const struct heap_rule *runtime = heap_rules; name && runtime->name; runtime++) {
        if (strcmp(name, runtime->name) == 0) {
            return runtime;
        }
    }
    return NULL;
}

static bool has_any(const char *const *spellings, const char *settings, size_t size)
{
    for (size_t i = 0; i < HEAP_SPELLINGS && spellings[i]; i++) {
        if (memmem(settings, size, spellings[i], strlen(spellings[i]))) {
            return true;
        }
    }
    return false;
}

bool heap_rule_has_set_collector(const struct heap_rule *runtime, const char *settings, size_t size)
{
    return has_any(runtime->collector_spellings, settings, size);
}

uint64_t heap_rule_set_bytes(const struct heap_rule *runtime, const char *settings, size_t size)
{
    const char *at = memmem(settings, size, runtime->option, strlen(runtime->option));
    char *end;
    uint64_t number =
        strtoull(at ? at + strlen(runtime->option) : "", &end, runtime->unit ? 10 : 16);
    if (!runtime->unit) {
        return number;
    }
    return strncmp(end, runtime->unit, strlen(runtime->unit)) == 0
               ? u64_min(number, UINT32_MAX) * MIB
               : 0;
}

uint64_t heap_rule_percent(const struct heap_rule *runtime, const char *settings, size_t size)
{
    static const char key[] = "-XX:MaxRAMPercentage=";
    if (has_any(runtime->spellings, settings, size)) {
        return 0;
    }
    const char *at = runtime == heap_rules ? memmem(settings, size, key, strlen(key)) : NULL;
    uint64_t percent;
    at = at ? at + strlen(key) : "";
    return number_scan_u64(&at, &percent) && percent > 0 && percent <= 100 ? percent
                                                                           : runtime->percent;
}

uint64_t heap_for_limit(const struct heap_rule *runtime, uint64_t percent, uint64_t limit_bytes)
{
    uint64_t small = u64_min(limit_bytes / 100 * runtime->small_percent, runtime->small_heap_bytes);
    uint64_t heap = u64_max(small, u64_excess(limit_bytes, runtime->reserve_bytes) / 100 * percent);
    return runtime->large_heap_bytes == 0
               ? heap
               : u64_min(heap,
                         runtime->large_heap_bytes << (limit_bytes >= runtime->large_limit_bytes));
}

uint64_t limit_for_heap(const struct heap_rule *runtime, uint64_t percent, uint64_t heap_bytes)
{
    if (runtime->large_heap_bytes > 0 && heap_bytes > runtime->large_heap_bytes) {
        return runtime->large_limit_bytes;
    }
    uint64_t small = runtime->small_percent == 0 ? 0
                                                 : u64_min(heap_bytes, runtime->small_heap_bytes) /
                                                       runtime->small_percent * 100;
    return heap_bytes <= runtime->small_heap_bytes
               ? small
               : u64_max(small, heap_bytes / percent * 100 + runtime->reserve_bytes);
}
