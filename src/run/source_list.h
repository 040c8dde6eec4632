/* Every source, in the order in which they are called. ROW(x) stands for `x_source`. */
#ifndef TIMEM_RUN_SOURCE_LIST_H
#define TIMEM_RUN_SOURCE_LIST_H

/* `counters` must come before every source of added columns: a layout has the counters first. */
/* clang-format off */
#define SOURCE_LIST(ROW) \
    ROW(network) \
    ROW(counters) \
    ROW(cgroup) \
    ROW(pss) \
    ROW(usage) \
    ROW(programs) \
    ROW(profile) \
    ROW(waits) \
    ROW(trace)
/* clang-format on */

#endif
