#include "timem/model/attachment.h"

#include "timem/base/number.h"
#include "timem/model/amount.h"

#define BEFORE "before_attach"

void attachment_describe(const struct sample *before, cJSON *header)
{
    /* /proc keeps no switches or waits of threads and children that have ended. */
    static const enum metric_id kept[] = {
        METRIC_T_NS,         METRIC_USER_NS,      METRIC_SYSTEM_NS,  METRIC_PEAK_RSS_BYTES,
        METRIC_MAJOR_FAULTS, METRIC_MINOR_FAULTS, METRIC_READ_CHARS, METRIC_WRITTEN_CHARS,
        METRIC_READ_BYTES,   METRIC_WRITTEN_BYTES};
    json_set(header, "attached", cJSON_CreateTrue());
    cJSON *part = json_object_at(header, BEFORE);
    for (size_t i = 0; i < ARRAY_LENGTH(kept); i++) {
        json_set(part, metrics[kept[i]].name, json_u64(before->values[kept[i]]));
    }
}

bool attachment_is_in(const cJSON *header)
{
    return cJSON_IsTrue(json_get(header, "attached"));
}

static uint64_t amount_before(const cJSON *header, enum metric_id id)
{
    return amount_get(json_get(header, BEFORE), metrics[id].name);
}

uint64_t attachment_cpu_before_ns(const cJSON *header)
{
    return amount_sum(amount_before(header, METRIC_USER_NS),
                      amount_before(header, METRIC_SYSTEM_NS));
}

void attachment_print(struct text *out, const cJSON *header)
{
    text_printf(out, "after %s, %s of CPU time and a peak of %s, which the figures leave out",
                human_duration((double)amount_before(header, METRIC_T_NS)).text,
                human_duration((double)attachment_cpu_before_ns(header)).text,
                human_bytes((double)amount_before(header, METRIC_PEAK_RSS_BYTES)).text);
}
