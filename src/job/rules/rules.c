#include "rule.h"

#define MIB 0x1p20
#define GIB 0x1p30
#define SECOND 1e9
#define MINUTE 60e9

/* Where one of these holds, what the job used says little of what it needs. */
#define NO_FAIR_RUN "out_of_memory", "memory_throttled", "launcher_only", "stalled", "idle"

/* Ranks and threads that lack a CPU keep the others waiting. */
#define CROWDED "cpu_throttled", "shared_cpu", "oversubscribed"

/* clang-format off */
const struct rule rules[] = {
    {"out_of_memory", SEVERITY_ERROR, FOR_EACH_RUN, check_out_of_memory, {0}},
    {"rank_failed", SEVERITY_ERROR, FOR_JOB, check_rank_failed, {0}},
    {"stalled", SEVERITY_ERROR, FOR_ALL, check_stalled,
     {"out_of_memory", "rank_failed", "launcher_only", "memory_throttled"}},
    {"outside_signal", SEVERITY_ERROR, FOR_EACH_RUN, check_outside_signal, {"rank_failed"}},
    {"launcher_only", SEVERITY_WARNING, FOR_EACH_RUN | FOR_STEPS, check_launcher_only, {0}},
    {"memory_throttled", SEVERITY_WARNING, FOR_EACH_RUN, check_memory_throttled, {"out_of_memory"}},
    {"memory_near_limit", SEVERITY_WARNING, FOR_EACH_RUN, check_memory_near_limit,
     {"out_of_memory", "memory_throttled"}},
    {"memory_growth", SEVERITY_WARNING, FOR_EACH_RUN, check_memory_growth, {"memory_throttled"}},
    {"cpu_throttled", SEVERITY_WARNING, FOR_EACH_RUN, check_cpu_throttled, {0}},
    {"shared_cpu", SEVERITY_WARNING, FOR_EACH_RUN, check_shared_cpu, {0}},
    {"shared_cpu", SEVERITY_WARNING, FOR_JOB, check_ranks_share_cpu, {0}},
    {"oversubscribed", SEVERITY_WARNING, FOR_EACH_RUN, check_oversubscribed,
     {"cpu_throttled", "shared_cpu"}},
    {"oversubscribed", SEVERITY_WARNING, FOR_JOB, check_ranks_oversubscribed, {0}},
    {"imbalance", SEVERITY_WARNING, FOR_JOB, check_imbalance, {NO_FAIR_RUN, "rank_failed", CROWDED}},
    {"spin_wait", SEVERITY_WARNING, FOR_WHOLE, check_spin_wait,
     {"rank_failed", "imbalance", CROWDED}},
    {"contended", SEVERITY_WARNING, FOR_ALL, check_contended, {"cpu_throttled", "shared_cpu"}},
    {"suspended", SEVERITY_WARNING, FOR_EACH_RUN, check_suspended,
     {"out_of_memory", "memory_throttled"}},
    {"io_bound", SEVERITY_WARNING, FOR_ALL, check_io_bound,
     {"out_of_memory", "memory_throttled", "stalled"}},
    {"idle", SEVERITY_WARNING, FOR_WHOLE | FOR_STEPS, check_idle,
     {"out_of_memory", "memory_throttled", "launcher_only", "stalled", "rank_failed", "io_bound"}},
    {"gpu_shared", SEVERITY_WARNING, FOR_JOB, check_gpu_shared, {0}},
    {"gpu_unused", SEVERITY_WARNING, FOR_WHOLE | FOR_STEPS, check_gpu_unused,
     {"out_of_memory", "launcher_only", "stalled", "rank_failed", "gpu_shared"}},
    {"gpu_underused", SEVERITY_WARNING, FOR_WHOLE, check_gpu_underused,
     {NO_FAIR_RUN, "rank_failed"}},
    {"gpu_throttled", SEVERITY_WARNING, FOR_EACH_RUN, check_gpu_throttled, {0}},
    {"serial", SEVERITY_WARNING, FOR_ALL | FOR_STEPS, check_serial,
     {NO_FAIR_RUN, "rank_failed", "cpu_throttled", "oversubscribed", "shared_cpu", "imbalance"}},
    {"idle_cpus", SEVERITY_WARNING, FOR_WHOLE | FOR_STEPS, check_idle_cpus,
     {NO_FAIR_RUN, "rank_failed", "cpu_throttled", "oversubscribed", "shared_cpu", "imbalance",
      "serial", "io_bound"}},
    {"excess_memory", SEVERITY_WARNING, FOR_WHOLE | FOR_STEPS, check_excess_memory,
     {NO_FAIR_RUN, "rank_failed", "memory_near_limit", "memory_growth"}},
    {"excess_time", SEVERITY_NOTE, FOR_WHOLE | FOR_STEPS, check_excess_time, {NO_FAIR_RUN}},
    {0},
};

/* timem-advice(7) states these. Shares are of the wall time unless they say otherwise. */
const struct thresholds thresholds = {
    .run_min_ns = 3 * SECOND,          /* a shorter run has no habits */
    .long_run_ns = 10 * MINUTE,        /* even if it is cut short, it is past its start-up */
    .prologue_ns = MINUTE,             /* more before the command means other commands */
    .company_cpus = 0.5,               /* used by the job's other commands meanwhile */

    .time_limit_share = 0.9,
    .clock_skew_ns = 2 * SECOND,
    .launcher_delay_ns = MINUTE,

    .near_limit_share = 0.9,           /* of the cgroup's memory limit */
    .memory_high_share = 0.8,          /* of memory.high */
    .memory_high_blind_share = 0.95,   /* where the time lost is not known */
    .growth_bytes = 16 * MIB,
    .growth_share = 0.1,               /* of the last level */
    .growth_library_bytes = 16 * MIB,  /* of mapped files that are no data */

    .throttled_share = 0.1,
    .throttled_min_ns = 0.1 * SECOND,
    .oversubscribed_share = 0.25,
    .oversubscribed_min_ns = 0.5 * SECOND,
    .oversubscribed_times = 2,         /* threads for each CPU, for a warning */
    .shared_min_ns = 0.5 * SECOND,
    .shared_share = 0.25,
    .shared_times = 1.25,              /* threads for each CPU */
    .shared_threads = 0.5,             /* of ranks, beyond their CPUs */
    .busy_rank_threads = 0.1,          /* a rank with fewer is in nobody's way */
    .contended_share = 0.25,           /* also of the CPU time that was wanted */

    .imbalance_times = 2,              /* the median of the other ranks */
    .imbalance_busy_share = 0.6,       /* which that rank reaches, and the median does not */
    .profile_samples = 50,
    .spin_note_share = 0.3,            /* also of the sampled time */
    .spin_share = 0.5,                 /* of the sampled time */

    .stall_work_cpu_ns = 0.1 * SECOND, /* this or the next, before the stall */
    .stall_work_ns = SECOND,
    .stall_min_ns = 3 * SECOND,
    .stall_share = 1.0 / 3,            /* this or the next */
    .stall_long_ns = 5 * MINUTE,
    .stall_times_rest = 3,             /* the longest earlier one */
    .stall_running_ns = MINUTE,        /* for a warning while the job runs */
    .idle_share = 0.02,
    .idle_start_ns = SECOND,
    .idle_long_ns = MINUTE,            /* for a warning */
    .suspended_min_ns = SECOND,
    .suspended_share = 0.1,            /* for a warning */
    .io_share = 0.5,
    .io_bytes = MIB,                   /* this or the next */
    .io_wakeups_per_s = 5,
    .io_piece_bytes = 64 * 1024,       /* less for each wait changes the remedy */

    .gpu_start_ns = MINUTE,            /* for a warning */
    .gpu_slack_note_share = 0.25,
    .gpu_slack_share = 0.15,
    .gpu_hollow_share = 0.1,           /* of the busy time, for the mean SM */
    .gpu_slowed_share = 0.1,
    .gpu_capped_share = 0.5,

    .serial_low = 0.75,                /* threads that run or wait to, for each rank */
    .serial_high = 1.15,
    .idle_cpus_note_share = 0.65,      /* of the granted CPUs */
    .idle_cpus_share = 0.5,
    .excess_memory_note_share = 0.5,   /* of the granted memory */
    .excess_memory_note_bytes = GIB,   /* unused */
    .excess_memory_share = 0.25,
    .excess_memory_bytes = 2 * GIB,
    .whole_node_share = 0.85,          /* of its memory, which then came unasked */
    .excess_time_share = 0.4,          /* of the limit */
    .excess_time_ns = 30 * MINUTE,     /* unused */
    .excess_time_before_share = 0.1,
};
/* clang-format on */
