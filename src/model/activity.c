#include "timem/model/activity.h"

#include "timem/model/amount.h"

static const struct {
    const char *key;
    size_t offset;
} amounts[] = {
#define AMOUNT(key, member)                                                                        \
    {                                                                                              \
        key, offsetof(struct activity, member)                                                     \
    }
    AMOUNT("awake_ns", awake_ns),
    AMOUNT("stopped_ns", stopped_ns),
    AMOUNT("active_ns", active_ns),
    AMOUNT("active_cpu_ns", active_cpu_ns),
    AMOUNT("quiet_from_ns", quiet_from_ns),
    AMOUNT("quiet_ns", quiet_ns),
    AMOUNT("quiet_storage_wait_ns", quiet_storage_wait_ns),
    AMOUNT("longest_rest_ns", longest_rest_ns),
    AMOUNT("computing_ns", computing_ns),
    AMOUNT("kernel_ns", kernel_ns),
    AMOUNT("cpu_wait_ns", cpu_wait_ns),
    AMOUNT("gpu_wait_ns", gpu_wait_ns),
    AMOUNT("network_wait_ns", network_wait_ns),
    AMOUNT("storage_wait_ns", storage_wait_ns),
    AMOUNT("crowded_ns", crowded_ns),
    AMOUNT("crowded_thread_ns", crowded_thread_ns),
    AMOUNT("rise_from_ns", rss_rise.from.t_ns),
    AMOUNT("rise_from_bytes", rss_rise.from.level),
    AMOUNT("rise_to_ns", rss_rise.to.t_ns),
    AMOUNT("rise_to_bytes", rss_rise.to.level),
    AMOUNT("reserved_bytes", reserved_bytes),
    AMOUNT("reserved_at_ns", reserved_at_ns),
#undef AMOUNT
};

static uint64_t *amount_in(struct activity *activity, size_t index)
{
    return (uint64_t *)(void *)((char *)activity + amounts[index].offset);
}

void activity_encode(struct activity activity, cJSON *summary)
{
    cJSON *part = json_object_at(summary, "activity");
    for (size_t i = 0; i < ARRAY_LENGTH(amounts); i++) {
        json_set(part, amounts[i].key, json_u64(*amount_in(&activity, i)));
    }
    json_set(part, "storage_wait_is_guess", cJSON_CreateBool(activity.storage_wait_is_guess));
    json_set(part, "sees_gpus", cJSON_CreateBool(activity.sees_gpus));
}

struct activity activity_decode(const cJSON *summary)
{
    const cJSON *part = json_get(summary, "activity");
    struct activity activity = {.storage_wait_is_guess =
                                    cJSON_IsTrue(json_get(part, "storage_wait_is_guess")),
                                .sees_gpus = cJSON_IsTrue(json_get(part, "sees_gpus"))};
    for (size_t i = 0; i < ARRAY_LENGTH(amounts); i++) {
        *amount_in(&activity, i) = amount_get(part, amounts[i].key);
    }
    return activity;
}
