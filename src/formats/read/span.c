#include "timem/span.h"

#include "timem/number.h"

void span_begin_run(struct span *span, uint64_t origin_ns)
{
    span->base = (struct sample){.values[METRIC_T_NS] = origin_ns};
    /* What the peak was before an earlier window is known only from its first sample. */
    span->awaits_peaks = origin_ns > 0;
    sample_clear(&span->highest);
}

void span_begin(struct span *span, const struct sample *base)
{
    span->base = *base;
    span->awaits_peaks = false;
    sample_clear(&span->highest);
}

void span_add(struct span *span, const struct sample *sample, const struct layout *layout)
{
    for (size_t id = 0; span->awaits_peaks && id < METRIC_COUNT; id++) {
        if (metrics[id].kind == KIND_HIGH_WATER) {
            span->base.values[id] = sample->values[id];
        }
    }
    span->awaits_peaks = false;
    sample_fold(&span->highest, sample, layout);
}

static uint64_t growth(uint64_t value, uint64_t base)
{
    return value == VALUE_UNKNOWN || base == VALUE_UNKNOWN ? VALUE_UNKNOWN
                                                           : u64_excess(value, base);
}

void span_rebase(const struct span *span, struct sample *sample, const struct layout *layout)
{
    for (size_t id = 0; id < METRIC_COUNT; id++) {
        if (metrics[id].kind == KIND_COUNTER && id != METRIC_T_NS) {
            sample->values[id] = growth(sample->values[id], span->base.values[id]);
        }
    }
    for (size_t i = 0; i < layout->counter_count; i++) {
        sample->counters[i] = growth(sample->counters[i], span->base.counters[i]);
    }
}

void span_totals(const struct span *span, const struct layout *layout, struct sample *totals)
{
    *totals = span->highest;
    span_rebase(span, totals, layout);
    totals->values[METRIC_T_NS] =
        growth(totals->values[METRIC_T_NS], span->base.values[METRIC_T_NS]);
    for (size_t id = 0; id < METRIC_COUNT; id++) {
        if (metrics[id].kind == KIND_HIGH_WATER && totals->values[id] <= span->base.values[id]) {
            totals->values[id] = VALUE_UNKNOWN;
        }
    }
}
