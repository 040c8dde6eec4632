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
    if (needs_is_launcher_only(needs)) {
        return efficiency;
    }
    if (cpu_ns != VALUE_UNKNOWN) {
        efficiency.cpu = use_of((double)cpu_ns, granted->cpus * share * wall_ns);
    }
    if (needs->memory_high_bytes > 0) {
        efficiency.memory =
            use_of((double)needs->memory_high_bytes, (double)granted->memory_bytes * share);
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

/* Gives whether there is a figure, whose granted amount then has to follow. */
static bool print_share(struct text *out, const char **lead, struct use use)
{
    double percent = 100 * use_fraction(use);
    if (isnan(percent)) {
        return false;
    }
    bool is_tiny = percent > 0 && percent < 1;
    text_printf(out, "%s%s%.0f%% of ", *lead, is_tiny ? "<" : "", is_tiny ? 1 : percent);
    *lead = ", ";
    return true;
}

void efficiency_print(struct text *out, const char *label, const struct efficiency *efficiency,
                      uint64_t wall_ns)
{
    const char *lead = label;
    if (print_share(out, &lead, efficiency->cpu)) {
        double cpus = efficiency->cpu.granted / (double)wall_ns;
        text_printf(out, "%.*f CPU%s", fabs(cpus - (double)(uint64_t)(cpus + 0.5)) < 0.005 ? 0 : 2,
                    cpus, fabs(cpus - 1) < 0.005 ? "" : "s");
    }
    if (print_share(out, &lead, efficiency->memory)) {
        text_add(out, human_bytes(efficiency->memory.granted).text);
    }
    if (lead != label && efficiency->is_share) {
        text_add(out, " (this rank's share)");
    }
    if (print_share(out, &lead, efficiency->gpu)) {
        double gpus = efficiency->gpu.granted / (double)wall_ns;
        text_printf(out, "%.0f GPU%s", gpus, gpus < 1.5 ? "" : "s");
    }
    if (print_share(out, &lead, efficiency->time)) {
        text_printf(out, "the time limit of %s", human_duration(efficiency->time.granted).text);
    }
    text_add(out, lead != label ? "\n" : "");
}
