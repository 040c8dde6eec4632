/* One reading of the whole job. */
#ifndef TIMEM_SAMPLE_H
#define TIMEM_SAMPLE_H

#include "timem/model/layout.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A value that could not be read: null in JSON. */
#define VALUE_UNKNOWN UINT64_MAX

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
    uint64_t values[LAYOUT_MAX]; /* by the layout's indexes; past its count, nothing is defined */
};

/* Every value becomes unknown. */
void sample_clear(struct sample *sample);

/* For each sample of a run: these cost only as much as the layout holds. */
size_t sample_size(const struct layout *layout);
void sample_reset(struct sample *sample, const struct layout *layout);
void sample_copy(struct sample *to, const struct sample *from, const struct layout *layout);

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
