#include "cpu_levels.h"

#include "timem/base/number.h"

void cpu_levels_add(struct cpu_levels *levels, uint64_t wall_ns, uint64_t cpu_ns)
{
    if (wall_ns > 0) {
        size_t level = u64_min(cpu_ns / wall_ns, CPU_LEVELS_MAX - 1);
        while (levels->count <= level) {
            levels->at[levels->count++] = (struct cpu_level){0};
        }
        levels->at[level].wall_ns += wall_ns;
        levels->at[level].cpu_ns += cpu_ns;
    }
}

uint64_t cpu_levels_needed(const struct cpu_levels *levels)
{
    uint64_t wall_above = 0;
    uint64_t cpu_above = 0;
    for (size_t level = 0; level < levels->count; level++) {
        wall_above += levels->at[level].wall_ns;
        cpu_above += levels->at[level].cpu_ns;
    }
    uint64_t tolerance = wall_above / 10;
    for (size_t cpus = 1; cpus < levels->count; cpus++) {
        wall_above -= levels->at[cpus - 1].wall_ns;
        cpu_above -= levels->at[cpus - 1].cpu_ns;
        if (cpu_above / cpus <= wall_above + tolerance) {
            return cpus;
        }
    }
    return u64_max(levels->count, 1);
}
