/* Every source, in the order in which they are called. ROW(x) stands for `x_source`. */
#ifndef TIMEM_RUN_SOURCE_LIST_H
#define TIMEM_RUN_SOURCE_LIST_H

/* `counters` must come before every source of added columns: a layout has the counters first.
 * `memory` builds on what `cgroup` and `pss` have put in a sample.
 * `perf_coverage` comes after every source that opens perf events, whose results it marks.
 * `usage_fold` and `live` read the whole sample, so they come last. */
/* clang-format off */
#define SOURCE_LIST(ROW) \
    ROW(network) \
    ROW(counters) \
    ROW(cancelled) \
    ROW(cgroup) \
    ROW(contention) \
    ROW(pss) \
    ROW(memory) \
    ROW(usage) \
    ROW(launches) \
    ROW(heap) \
    ROW(rereads) \
    ROW(ulimit) \
    ROW(programs) \
    ROW(profile) \
    ROW(perf_coverage) \
    ROW(placement) \
    ROW(threads) \
    ROW(waits) \
    ROW(blocked) \
    ROW(energy) \
    ROW(gpu) \
    ROW(trace) \
    ROW(open_files) \
    ROW(infiniband) \
    ROW(activity) \
    ROW(calls) \
    ROW(causes) \
    ROW(usage_fold) \
    ROW(live)
/* clang-format on */

#endif
