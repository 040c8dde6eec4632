#include "timem/job/efficiency.h"

#include "timem/base/number.h"

#include <math.h>

static struct use use_of(double used, double granted)
{
    return granted > 0 ? (struct use){used, granted} : (struct use){0};
}

struct efficiency efficiency_of(const struct allocation *granted, const struct needs *needs,
                                uint64_t cpu_ns)
{
    struct efficiency efficiency = {.recorded_ns = needs->wall_ns, .is_share = granted->ranks != 1};
    if (needs->windowed) {
        return efficiency;
    }
    double wall_ns = (double)needs->wall_ns;
    double share = granted->ranks > 0 ? 1 / (double)granted->ranks : 0;
    efficiency.time = use_of(wall_ns, needs->is_attached ? 0 : (double)granted->time_ns);
    if (needs->is_launcher_only) {
        return efficiency;
    }
    if (cpu_ns != VALUE_UNKNOWN) {
        efficiency.cpu = use_of((double)cpu_ns, granted->cpus * share * wall_ns);
    }
    if (needs->memory_high_bytes > 0) {
        /* The bound may be loose, but the job cannot have held more than its cgroup allowed. */
        uint64_t limit = needs->memory.limit_bytes > 0 ? needs->memory.limit_bytes : UINT64_MAX;
        double used = (double)u64_min(needs->memory_high_bytes, limit);
        bool thrashed = needs->memory.reread_bytes > 0 && limit < UINT64_MAX;
        efficiency.memory =
            use_of(thrashed ? (double)limit * share : used, (double)granted->memory_bytes * share);
    }
    return efficiency;
}

double use_fraction(struct use use)
{
    return use.granted > 0 ? use.used / use.granted : NAN;
}

cJSON *efficiency_create_json(const struct efficiency *efficiency)
{
    cJSON *part = cJSON_CreateObject();
    json_set(part, "cpu", json_real(use_fraction(efficiency->cpu)));
    json_set(part, "memory", json_real(use_fraction(efficiency->memory)));
    json_set(part, "time", json_real(use_fraction(efficiency->time)));
    json_set(part, "gpu", json_real(use_fraction(efficiency->gpu)));
    return part;
}
