#include "timem/sources/footprint.h"

#include "timem/base/array.h"
#include "timem/base/number.h"

#include <stdlib.h>
#include <unistd.h>

struct footprint_process {
    pid_t pid;
    uint64_t peak;
    uint64_t rss;
    uint64_t mapped;
    uint64_t faults;
};

static struct footprint_process look_at(const struct process_view *process)
{
    bool counts = process->alive && !process->shares_memory;
    return (struct footprint_process){
        .pid = process->pid,
        .peak = process->peak_rss_bytes,
        .rss = counts ? process->rss_bytes : 0,
        .mapped = counts ? process->memory.file_bytes + process->memory.shmem_bytes : 0,
        .faults = process->own.minor_faults + process->own.major_faults};
}

static void add_change(struct footprint_step *step, const struct footprint_process *before,
                       const struct footprint_process *now)
{
    /* A new high-water mark shows how far the process was above its present size. */
    uint64_t spike =
        now->rss > 0 && now->peak != before->peak ? u64_excess(now->peak, now->rss) : 0;
    step->level += spike;
    step->fallen += u64_max(spike, u64_excess(before->rss, now->rss));
    step->joined += before->rss == 0 ? now->rss : u64_excess(now->mapped, before->mapped);
    step->any_ended |= before->rss > 0 && now->rss == 0;
}

/* Pairs the tree's processes with those of the last sample, in one walk, since the tree only drops
 * processes and appends new ones. Returns the page faults since then of those that still run. */
static uint64_t follow_processes(struct footprint *footprint, const struct proctree *tree,
                                 struct footprint_step *step)
{
    static const struct footprint_process nobody;
    const struct footprint_process *old = footprint->processes;
    const struct footprint_process *end = old + footprint->count;
    uint64_t faults = 0;
    footprint->count = proctree_count(tree);
    footprint->largest_rss = 0;
    for (size_t i = 0; i < footprint->count; i++) {
        struct footprint_process now = look_at(proctree_process(tree, i));
        for (; old < end && old->pid != now.pid; old++) {
            add_change(step, old, &nobody);
        }
        const struct footprint_process *before = old < end ? old++ : &nobody;
        add_change(step, before, &now);
        if (now.rss > 0) {
            faults += u64_excess(now.faults, before->faults);
            footprint->known_peak = u64_max(footprint->known_peak, now.peak);
            footprint->largest_rss = u64_max(footprint->largest_rss, now.rss);
        }
        footprint->processes[i] = now;
    }
    for (; old < end; old++) {
        add_change(step, old, &nobody);
    }
    return faults;
}

/* The level when a process that has ended since the sample `before` set the job's mark `peak`. */
static uint64_t level_with_ended(const struct footprint *before, uint64_t known_peak,
                                 uint64_t level, uint64_t peak)
{
    if (peak - known_peak <= peak / 8) {
        /* The process that held the high-water mark grew a little more before it ended. */
        return u64_max(level, before->rss + (peak - known_peak));
    }
    return peak + u64_max(level, u64_excess(before->rss, before->largest_rss));
}

bool footprint_update(struct footprint *footprint, const struct proctree *tree,
                      const struct sample *sample, struct footprint_step *step)
{
    uint64_t rss = sample->values[METRIC_RSS_BYTES];
    if (rss == VALUE_UNKNOWN ||
        !ARRAY_RESERVE(footprint->processes, footprint->capacity, proctree_count(tree) + 1)) {
        return false;
    }
    const struct footprint before = *footprint;
    *step = (struct footprint_step){.rss_before = before.rss, .rss = rss, .level = rss};
    uint64_t seen_faults = follow_processes(footprint, tree, step);
    uint64_t peak = sample->values[METRIC_PEAK_RSS_BYTES];
    if (peak != VALUE_UNKNOWN && peak > footprint->known_peak) {
        uint64_t level = level_with_ended(&before, footprint->known_peak, step->level, peak);
        step->fallen += level - step->level;
        step->level = level;
        footprint->known_peak = peak;
    }
    uint64_t page = (uint64_t)getpagesize();
    footprint->rss = rss;
    footprint->faults = sample->values[METRIC_MINOR_FAULTS] + sample->values[METRIC_MAJOR_FAULTS];
    step->faulted = u64_excess(footprint->faults, before.faults) * page;
    step->faulted_unseen = u64_excess(step->faulted, seen_faults * page);
    return true;
}

void footprint_free(struct footprint *footprint)
{
    free(footprint->processes);
}
