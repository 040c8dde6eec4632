/* Turns needs into the options of a request. */
#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/job/needs.h"

#include <inttypes.h>

#define MIB (UINT64_C(1) << 20)
#define MINUTE_S 60

static uint64_t with_headroom(uint64_t value, uint64_t percent, uint64_t step)
{
    uint64_t padded = value + value / 100 * percent;
    return (padded + step - 1) / step * step;
}

/* Schedulers count in minutes. */
static uint64_t time_request_s(const struct needs *needs)
{
    return with_headroom(needs->wall_ns, NEEDS_TIME_HEADROOM_PERCENT, MINUTE_S * NS_PER_S) /
           NS_PER_S;
}

bool needs_allow_request(const struct needs *needs)
{
    return !needs->is_launcher_only && !needs->is_attached &&
           (needs->memory_high_bytes > 0 || needs->cpus > 0 || needs->wall_ns > 0);
}

void needs_print_memory_flag(struct text *out, const struct needs *needs)
{
    uint64_t mib = needs_memory_request(needs) / MIB;
    if (mib > 0) {
        text_printf(out, " --mem=%" PRIu64 "%c", mib % 1024 ? mib : mib / 1024,
                    mib % 1024 ? 'M' : 'G');
    }
}

void needs_print_cpu_flags(struct text *out, const struct needs *needs)
{
    if (needs->tasks > 1) {
        text_printf(out, " --ntasks=%" PRIu64, needs->tasks);
    }
    if (needs->cpus > 0) {
        text_printf(out, " --cpus-per-task=%" PRIu64, needs->cpus);
    }
}

void needs_print_time_flag(struct text *out, const struct needs *needs)
{
    uint64_t minutes = time_request_s(needs) / MINUTE_S;
    if (minutes > 0) {
        text_add(out, " --time=");
        if (minutes / 60 >= 24) {
            text_printf(out, "%" PRIu64 "-", minutes / 60 / 24);
        }
        text_printf(out, "%02" PRIu64 ":%02" PRIu64 ":00", minutes / 60 % 24, minutes % 60);
    }
}

static void set_amount(cJSON *advice, const char *key, uint64_t amount)
{
    json_set(advice, key, json_u64(amount > 0 ? amount : VALUE_UNKNOWN));
}

cJSON *needs_create_advice(const struct needs *needs)
{
    static const char *const endings[] = {[CUT_SHORT_NO] = NULL,
                                          [CUT_SHORT_FAILED] = "failed",
                                          [CUT_SHORT_INCOMPLETE] = "incomplete",
                                          [CUT_SHORT_SIGNAL] = "signal",
                                          [CUT_SHORT_OOM] = "oom"};
    static const char *const bases[] = {[BASIS_PSS] = "pss",
                                        [BASIS_RSS] = "rss",
                                        [BASIS_LARGEST_PROCESS] = "largest_process",
                                        [BASIS_CGROUP] = "cgroup"};
    if (!needs_allow_request(needs)) {
        return NULL;
    }
    cJSON *advice = cJSON_CreateObject();
    set_amount(advice, "memory_low_bytes", needs->memory_low_bytes);
    set_amount(advice, "memory_high_bytes", needs->memory_high_bytes);
    set_amount(advice, "memory_bytes", needs_memory_request(needs));
    json_set(advice, "memory_basis",
             json_text(needs->memory_high_bytes > 0 ? bases[needs->basis] : NULL));
    set_amount(advice, "ntasks", needs->tasks);
    set_amount(advice, "cpus", needs->cpus);
    json_set(advice, "gpus", json_u64(needs->knows_gpus ? needs->gpus : VALUE_UNKNOWN));
    set_amount(advice, "gpu_memory_bytes", needs->gpu_memory_bytes);
    set_amount(advice, "time_s", time_request_s(needs));
    json_set(advice, "cut_short", json_text(endings[needs->cut_short]));
    return advice;
}
