#include "timem/sources/footprint.h"

#include "timem/base/number.h"

#define SPARE_ENTRIES 64

/* The map holds the marks themselves; the low bit keeps an entry from being NULL. */
static void *as_entry(uint64_t peak)
{
    return (void *)(uintptr_t)(peak | 1);
}

static void forget_the_gone(struct footprint *footprint, const struct proctree *tree)
{
    struct idmap kept = {0};
    for (size_t i = 0; i < proctree_count(tree); i++) {
        uint64_t pid = (uint64_t)proctree_process(tree, i)->pid;
        void *entry = idmap_get(&footprint->peaks, pid);
        if (entry) {
            idmap_put(&kept, pid, entry);
        }
    }
    idmap_free(&footprint->peaks, NULL);
    footprint->peaks = kept;
}

/* How far the process was above its present size, if it set a new mark since the last sample. */
static uint64_t spike_of(struct footprint *footprint, const struct process_view *process)
{
    void *entry = as_entry(process->peak_rss_bytes);
    if (process->peak_rss_bytes == VALUE_UNKNOWN ||
        idmap_get(&footprint->peaks, (uint64_t)process->pid) == entry) {
        return 0;
    }
    idmap_put(&footprint->peaks, (uint64_t)process->pid, entry);
    footprint->known_peak = u64_max(footprint->known_peak, process->peak_rss_bytes);
    return u64_excess(process->peak_rss_bytes, process->rss_bytes);
}

/* The level when a process that has ended since the sample `before` set the job's mark `peak`. */
static uint64_t level_with_ended(const struct footprint *before, uint64_t known_peak,
                                 uint64_t level, uint64_t peak)
{
    if (peak - known_peak <= peak / 8) {
        /* The process that held the mark grew a little more before it ended. */
        return u64_max(level, before->sum + (peak - known_peak));
    }
    return peak + u64_max(level, u64_excess(before->sum, before->largest_rss));
}

uint64_t footprint_update(struct footprint *footprint, const struct proctree *tree,
                          const struct sample *sample)
{
    uint64_t sum = sample->values[METRIC_RSS_BYTES];
    if (sum == VALUE_UNKNOWN) {
        return VALUE_UNKNOWN;
    }
    const struct footprint before = *footprint;
    uint64_t level = sum;
    size_t count = proctree_count(tree);
    footprint->largest_rss = 0;
    for (size_t i = 0; i < count; i++) {
        const struct process_view *process = proctree_process(tree, i);
        if (process->alive && process->rss_bytes != VALUE_UNKNOWN) {
            footprint->largest_rss = u64_max(footprint->largest_rss, process->rss_bytes);
            level += process->reread ? spike_of(footprint, process) : 0;
        }
    }
    uint64_t peak = sample->values[METRIC_PEAK_RSS_BYTES];
    if (peak != VALUE_UNKNOWN && peak > footprint->known_peak) {
        level = level_with_ended(&before, footprint->known_peak, level, peak);
        footprint->known_peak = peak;
    }
    footprint->sum = sum;
    if (footprint->peaks.count > 2 * count + SPARE_ENTRIES) {
        forget_the_gone(footprint, tree);
    }
    return level;
}

void footprint_free(struct footprint *footprint)
{
    idmap_free(&footprint->peaks, NULL);
}
