/* The findings, a row each: its id, its severity, whose facts its check is given, the check, and
 * the findings that explain this one or make it moot. Equally grave findings keep this order.
 * Whoever includes this file defines RULE. */

/* Where one of these holds, what the job used says little of what it needs. */
#define NO_FAIR_RUN                                                                                \
    "out_of_memory", "memory_throttled", "thrashing", "resource_limit", "launcher_only",           \
        "stalled", "idle"

/* Ranks and threads that lack a CPU keep the others waiting. */
#define CROWDED "cpu_throttled", "shared_cpu", "oversubscribed"

/* A job that is short of memory spends its time in the kernel, whatever it does. */
#define NO_OWN_CAUSE "out_of_memory", "memory_throttled", "thrashing", "stalled", "launcher_only"

/* clang-format off */
RULE("out_of_memory", ERROR, FOR_EACH_RUN, check_out_of_memory, NULL)
RULE("resource_limit", ERROR, FOR_EACH_RUN, check_resource_limit, "out_of_memory")
RULE("heap_limit", ERROR, FOR_EACH_RUN, check_heap_limit,
     "out_of_memory", "resource_limit", "garbage_collection")
RULE("rank_failed", ERROR, FOR_JOB, check_rank_failed, NULL)
RULE("stalled", ERROR, FOR_ALL, check_stalled,
     "out_of_memory", "rank_failed", "launcher_only", "memory_throttled")
RULE("outside_signal", ERROR, FOR_EACH_RUN, check_outside_signal, "rank_failed")
RULE("launcher_only", WARNING, FOR_EACH_RUN | FOR_STEPS, check_launcher_only, NULL)
RULE("memory_throttled", WARNING, FOR_EACH_RUN, check_memory_throttled, "out_of_memory")
RULE("thrashing", WARNING, FOR_EACH_RUN, check_thrashing, "out_of_memory", "memory_throttled")
RULE("memory_near_limit", WARNING, FOR_EACH_RUN, check_memory_near_limit,
     "out_of_memory", "memory_throttled")
RULE("memory_growth", WARNING, FOR_EACH_RUN, check_memory_growth,
     "memory_throttled", "thrashing", "resource_limit", "heap_limit")
RULE("cpu_throttled", WARNING, FOR_EACH_RUN, check_cpu_throttled, NULL)
RULE("shared_cpu", WARNING, FOR_EACH_RUN, check_shared_cpu, NULL)
RULE("shared_cpu", WARNING, FOR_JOB, check_ranks_share_cpu, NULL)
RULE("oversubscribed", WARNING, FOR_EACH_RUN, check_oversubscribed, "cpu_throttled", "shared_cpu")
RULE("oversubscribed", WARNING, FOR_JOB, check_ranks_oversubscribed, NULL)
RULE("imbalance", WARNING, FOR_JOB, check_imbalance, NO_FAIR_RUN, "rank_failed", CROWDED)
RULE("spin_wait", WARNING, FOR_WHOLE, check_spin_wait, "rank_failed", "imbalance", CROWDED)
RULE("contended", WARNING, FOR_ALL, check_contended, "cpu_throttled", "shared_cpu")
RULE("suspended", WARNING, FOR_EACH_RUN, check_suspended, "out_of_memory", "memory_throttled")
RULE("small_io", WARNING, FOR_EACH_RUN, check_small_io, NO_OWN_CAUSE)
RULE("many_files", WARNING, FOR_EACH_RUN, check_many_files, NO_OWN_CAUSE)
RULE("sync_wait", WARNING, FOR_EACH_RUN, check_sync_wait, NO_OWN_CAUSE)
RULE("kernel_time", WARNING, FOR_EACH_RUN, check_kernel_time, NO_OWN_CAUSE, "spin_wait", CROWDED)
RULE("garbage_collection", WARNING, FOR_EACH_RUN, check_garbage_collection, NO_OWN_CAUSE)
RULE("network_wait", WARNING, FOR_EACH_RUN, check_network_wait, NO_OWN_CAUSE)
RULE("slow_start", WARNING, FOR_EACH_RUN, check_slow_start, NO_OWN_CAUSE)
RULE("bottleneck", WARNING, FOR_LONE_RUN, check_bottleneck, NO_OWN_CAUSE, CROWDED)
RULE("serial_phase", WARNING, FOR_LONE_RUN, check_serial_phase, NO_OWN_CAUSE, CROWDED)
RULE("memory_bound", NOTE, FOR_EACH_RUN, check_memory_bound, NO_OWN_CAUSE, "spin_wait", "imbalance")
RULE("scalar_code", NOTE, FOR_EACH_RUN, check_scalar_code, NO_OWN_CAUSE, "memory_bound")
RULE("io_bound", WARNING, FOR_ALL, check_io_bound,
     "out_of_memory", "memory_throttled", "thrashing", "stalled", "sync_wait", "many_files",
     "slow_start")
RULE("idle", WARNING, FOR_WHOLE | FOR_STEPS, check_idle,
     "out_of_memory", "memory_throttled", "launcher_only", "stalled", "rank_failed", "io_bound",
     "thrashing", "network_wait", "sync_wait")
RULE("gpu_shared", WARNING, FOR_JOB, check_gpu_shared, NULL)
RULE("gpu_unused", WARNING, FOR_WHOLE | FOR_STEPS, check_gpu_unused,
     "out_of_memory", "launcher_only", "stalled", "rank_failed", "gpu_shared")
RULE("gpu_underused", WARNING, FOR_WHOLE, check_gpu_underused, NO_FAIR_RUN, "rank_failed")
RULE("gpu_throttled", WARNING, FOR_EACH_RUN, check_gpu_throttled, NULL)
RULE("idle_nodes", WARNING, FOR_WHOLE | FOR_STEPS, check_idle_nodes, "launcher_only", "rank_failed")
RULE("serial", WARNING, FOR_ALL | FOR_STEPS, check_serial,
     NO_FAIR_RUN, "rank_failed", "cpu_throttled", "oversubscribed", "shared_cpu", "imbalance",
     "bottleneck", "serial_phase")
RULE("idle_cpus", WARNING, FOR_WHOLE | FOR_STEPS, check_idle_cpus,
     NO_FAIR_RUN, "rank_failed", "cpu_throttled", "oversubscribed", "shared_cpu", "imbalance",
     "serial", "io_bound", "bottleneck", "serial_phase")
RULE("excess_memory", WARNING, FOR_WHOLE | FOR_STEPS, check_excess_memory,
     NO_FAIR_RUN, "rank_failed", "memory_near_limit", "memory_growth")
RULE("slower_than_usual", WARNING, FOR_CHANGE, check_slower_than_usual, NULL)
RULE("larger_than_usual", WARNING, FOR_CHANGE, check_larger_than_usual, NULL)
RULE("excess_time", NOTE, FOR_WHOLE | FOR_STEPS, check_excess_time, NO_FAIR_RUN)
/* clang-format on */
