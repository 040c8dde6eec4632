/* One reading of the whole job, and the list of what a recording's samples hold. */
#ifndef TIMEM_SAMPLE_H
#define TIMEM_SAMPLE_H

#include "timem/model/metrics.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A value that could not be read: null in JSON. */
#define VALUE_UNKNOWN UINT64_MAX

#define COUNTERS_MAX 64

enum trigger {
    TRIGGER_TICK,
    TRIGGER_MARK,
    TRIGGER_EXIT
};

struct sample {
    uint64_t seq;
    uint64_t unix_ns;
    uint64_t period_ns;
    uint64_t missed;
    enum trigger trigger;
    uint64_t values[METRIC_COUNT];
    uint64_t counters[COUNTERS_MAX];
};

struct layout {
    bool has[METRIC_COUNT];
    size_t counter_count;
    const char *counter_names[COUNTERS_MAX]; /* borrowed */
};

/* Every value becomes unknown. */
void sample_clear(struct sample *sample);

/* Brings running totals, which start cleared, up to date with the next sample. */
void sample_fold(struct sample *totals, const struct sample *sample, const struct layout *layout);

/* User plus system time, or unknown. */
uint64_t sample_cpu_ns(const struct sample *sample);

const char *trigger_name(enum trigger trigger);

/* The compact form that crosses the ring: only what the layout has. */
size_t sample_packed_size(const struct layout *layout);
void sample_pack(const struct sample *sample, const struct layout *layout, uint64_t *packed);
void sample_unpack(struct sample *sample, const struct layout *layout, const uint64_t *packed);

#endif
