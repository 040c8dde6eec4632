#include "timem/model/sample.h"

#include <string.h>

enum {
    PACKED_SEQ,
    PACKED_UNIX_NS,
    PACKED_PERIOD_NS,
    PACKED_MISSED,
    PACKED_TRIGGER,
    PACKED_VALUES
};

void sample_clear(struct sample *sample)
{
    memset(sample, 0, offsetof(struct sample, values));
    memset(sample->values, 0xff, sizeof sample->values);
}

size_t sample_size(const struct layout *layout)
{
    return offsetof(struct sample, values) + layout_count(layout) * sizeof(uint64_t);
}

void sample_reset(struct sample *sample, const struct layout *layout)
{
    memset(sample, 0, offsetof(struct sample, values));
    memset(sample->values, 0xff, layout_count(layout) * sizeof *sample->values);
}

void sample_copy(struct sample *to, const struct sample *from, const struct layout *layout)
{
    memcpy(to, from, sample_size(layout));
}

void sample_fold(struct sample *totals, const struct sample *sample, const struct layout *layout)
{
    for (size_t id = 0, count = layout_count(layout); id < count; id++) {
        uint64_t value = sample->values[id];
        /* VALUE_UNKNOWN plus one is 0, so any known level wins. */
        uint64_t highest = u64_max(totals->values[id] + 1, value + 1) - 1;
        totals->values[id] = layout_column(layout, id)->kind == KIND_COUNTER ? value : highest;
    }
}

uint64_t sample_cpu_ns(const struct sample *sample)
{
    uint64_t user = sample->values[METRIC_USER_NS];
    uint64_t system = sample->values[METRIC_SYSTEM_NS];
    return user == VALUE_UNKNOWN || system == VALUE_UNKNOWN ? VALUE_UNKNOWN : user + system;
}

const char *trigger_name(enum trigger trigger)
{
    static const char *const names[] = {"tick", "mark", "exit"};
    return names[trigger];
}

size_t sample_packed_size(const struct layout *layout)
{
    size_t words = PACKED_VALUES;
    for (size_t id = 0; id < layout_count(layout); id++) {
        words += layout->has[id];
    }
    return words * sizeof(uint64_t);
}

void sample_pack(const struct sample *sample, const struct layout *layout, uint64_t *packed)
{
    packed[PACKED_SEQ] = sample->seq;
    packed[PACKED_UNIX_NS] = sample->unix_ns;
    packed[PACKED_PERIOD_NS] = sample->period_ns;
    packed[PACKED_MISSED] = sample->missed;
    packed[PACKED_TRIGGER] = sample->trigger;
    packed += PACKED_VALUES;
    for (size_t id = 0; id < layout_count(layout); id++) {
        if (layout->has[id]) {
            *packed++ = sample->values[id];
        }
    }
}

void sample_unpack(struct sample *sample, const struct layout *layout, const uint64_t *packed)
{
    sample->seq = packed[PACKED_SEQ];
    sample->unix_ns = packed[PACKED_UNIX_NS];
    sample->period_ns = packed[PACKED_PERIOD_NS];
    sample->missed = packed[PACKED_MISSED];
    sample->trigger = (enum trigger)packed[PACKED_TRIGGER];
    packed += PACKED_VALUES;
    for (size_t id = 0; id < layout_count(layout); id++) {
        sample->values[id] = layout->has[id] ? *packed++ : VALUE_UNKNOWN;
    }
}
