#include "cadence.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/records.h"

#include <string.h>

/* The recorder knows the wall clock to within the first; the second outlasts a busy CPU's queue. */
#define EARLY_NS_MAX (20 * NS_PER_US)
#define LATE_NS_MAX (50 * NS_PER_MS)

#define HASH_FACTOR UINT64_C(1000003)

struct cadence cadence_create(const cJSON *header)
{
    const cJSON *config = json_get(header, "config");
    return (struct cadence){.is_aligned = header_has_aligned_ticks(header),
                            .is_automatic = cJSON_IsTrue(json_get(config, "auto_freq")),
                            .first_freq = json_get_real(config, "sample_freq")};
}

void cadence_add_rate(struct cadence *cadence, const cJSON *event)
{
    /* The ticks of -f auto at one rate are among those at the rate before. */
    const char *cause = json_get_text(event, "cause");
    if (!cause || strcmp(cause, "auto") != 0) {
        cadence->changes = cadence->changes * HASH_FACTOR + json_get_u64(event, "period_ns") + 1;
    }
}

bool cadence_is_shared(const struct cadence *a, const struct cadence *b)
{
    return a->is_aligned && b->is_aligned && a->is_automatic == b->is_automatic &&
           a->first_freq == b->first_freq && a->changes == b->changes;
}

uint64_t cadence_moment(const struct cadence *cadence, const struct sample *sample,
                        uint64_t earliest_unix_ns)
{
    if (!cadence->is_aligned || sample->trigger != TRIGGER_TICK || sample->period_ns == 0) {
        return sample->unix_ns;
    }
    uint64_t unix_ns = sample->unix_ns + EARLY_NS_MAX;
    uint64_t late_ns = unix_ns % sample->period_ns;
    bool is_prompt = late_ns <= u64_min(LATE_NS_MAX, u64_excess(unix_ns, earliest_unix_ns));
    return is_prompt ? unix_ns - late_ns : sample->unix_ns;
}
