#include "cpu_levels.h"

#include "timem/base/array.h"
#include "timem/base/number.h"

#include <stdlib.h>

#define FIRST_LEVELS 16

static size_t level_of(struct cpu_level stretch)
{
    return stretch.wall_ns ? u64_min(stretch.cpu_ns / stretch.wall_ns, CPU_LEVELS_MAX - 1) : 0;
}

static bool extend(struct cpu_levels *levels, size_t count)
{
    levels->failed = levels->failed || !ARRAY_RESERVE(levels->at, levels->capacity, count);
    while (!levels->failed && levels->count < count) {
        levels->at[levels->count++] = (struct cpu_level){0};
    }
    return !levels->failed;
}

void cpu_levels_init(struct cpu_levels *levels)
{
    *levels = (struct cpu_levels){0};
    levels->failed = !ARRAY_RESERVE(levels->at, levels->capacity, FIRST_LEVELS);
}

void cpu_levels_add(struct cpu_levels *levels, uint64_t wall_ns, uint64_t cpu_ns)
{
    size_t level = level_of((struct cpu_level){wall_ns, cpu_ns});
    if (wall_ns > 0 && extend(levels, level + 1)) {
        levels->at[level].wall_ns += wall_ns;
        levels->at[level].cpu_ns += cpu_ns;
    }
}

static struct cpu_level sum_at(const struct cpu_levels *levels, struct cpu_level open, size_t level)
{
    struct cpu_level sum = level < levels->count ? levels->at[level] : (struct cpu_level){0};
    if (open.wall_ns > 0 && level == level_of(open)) {
        sum.wall_ns += open.wall_ns;
        sum.cpu_ns += open.cpu_ns;
    }
    return sum;
}

/* On N CPUs, the stretches that used more take their CPU time divided by N. */
uint64_t cpu_levels_needed(const struct cpu_levels *levels, struct cpu_level open)
{
    size_t count = u64_max(levels->count, level_of(open) + 1);
    struct cpu_level above = {0};
    for (size_t level = 0; level < count; level++) {
        struct cpu_level sum = sum_at(levels, open, level);
        above.wall_ns += sum.wall_ns;
        above.cpu_ns += sum.cpu_ns;
    }
    uint64_t tolerance = above.wall_ns / 10;
    size_t cpus = 1;
    for (; cpus < count; cpus++) {
        struct cpu_level sum = sum_at(levels, open, cpus - 1);
        above.wall_ns -= sum.wall_ns;
        above.cpu_ns -= sum.cpu_ns;
        if (above.cpu_ns / cpus <= above.wall_ns + tolerance) {
            break;
        }
    }
    return levels->failed ? 0 : cpus;
}

void cpu_levels_code(struct cpu_levels *levels, struct codec *codec)
{
    size_t count = levels->count;
    codec_count(codec, &count, CPU_LEVELS_MAX);
    codec->failed |= !extend(levels, count);
    for (size_t i = 0; i < levels->count; i++) {
        codec_plain(codec, &levels->at[i], sizeof levels->at[i]);
    }
}

void cpu_levels_free(struct cpu_levels *levels)
{
    free(levels->at);
}
