#include "rule.h"

const struct rule rules[] = {
    {"out_of_memory", SEVERITY_ERROR, FOR_EACH_RUN, check_out_of_memory, {0}},
    {"outside_signal", SEVERITY_ERROR, FOR_EACH_RUN, check_outside_signal, {0}},
    {"launcher_only", SEVERITY_WARNING, FOR_EACH_RUN, check_launcher_only, {0}},
    {"memory_near_limit", SEVERITY_WARNING, FOR_EACH_RUN, check_memory_near_limit, {0}},
    {"cpu_throttled", SEVERITY_WARNING, FOR_EACH_RUN, check_cpu_throttled, {0}},
    {"oversubscribed", SEVERITY_WARNING, FOR_EACH_RUN, check_oversubscribed, {0}},
    {0},
};

/* timem-advice(7) states these. */
const struct thresholds thresholds = {
    .near_limit_share = 0.9, /* of the cgroup's memory limit */
    .throttled_share = 0.1,  /* of the wall time */
    .throttled_min_ns = 0.1e9,
    .oversubscribed_share = 0.25, /* of the wall time */
    .oversubscribed_min_ns = 0.5e9,
};
