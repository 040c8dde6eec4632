#include "rule.h"

const struct rule rules[] = {
    {"out_of_memory", SEVERITY_ERROR, check_out_of_memory},
    {"outside_signal", SEVERITY_ERROR, check_outside_signal},
    {"memory_near_limit", SEVERITY_WARNING, check_memory_near_limit},
    {"cpu_throttled", SEVERITY_WARNING, check_cpu_throttled},
    {"oversubscribed", SEVERITY_WARNING, check_oversubscribed},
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
