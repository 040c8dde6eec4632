#include "timem/model/stretch.h"

#include "timem/base/number.h"

void stretch_begin_run(struct stretch *stretch, uint64_t origin_ns)
{
    stretch->base = (struct sample){.values[METRIC_T_NS] = origin_ns};
    /* What the peak was before an earlier window is known only from its first sample. */
    stretch->awaits_peaks = origin_ns > 0;
    sample_clear(&stretch->highest);
}

void stretch_begin(struct stretch *stretch, const struct sample *base)
{
    stretch->base = *base;
    stretch->awaits_peaks = false;
    sample_clear(&stretch->highest);
}

void stretch_add(struct stretch *stretch, const struct sample *sample, const struct layout *layout)
{
    for (size_t id = 0; stretch->awaits_peaks && id < layout_count(layout); id++) {
        if (layout_column(layout, id)->kind == KIND_HIGH_WATER) {
            stretch->base.values[id] = sample->values[id];
        }
    }
    stretch->awaits_peaks = false;
    sample_fold(&stretch->highest, sample, layout);
}

static uint64_t growth(uint64_t value, uint64_t base)
{
    return value == VALUE_UNKNOWN || base == VALUE_UNKNOWN ? VALUE_UNKNOWN
                                                           : u64_excess(value, base);
}

void stretch_rebase(const struct stretch *stretch, struct sample *sample,
                    const struct layout *layout)
{
    for (size_t id = 0; id < layout_count(layout); id++) {
        if (layout_column(layout, id)->kind == KIND_COUNTER && id != METRIC_T_NS) {
            sample->values[id] = growth(sample->values[id], stretch->base.values[id]);
        }
    }
}

void stretch_totals(const struct stretch *stretch, const struct layout *layout,
                    struct sample *totals)
{
    sample_copy(totals, &stretch->highest, layout);
    stretch_rebase(stretch, totals, layout);
    totals->values[METRIC_T_NS] =
        growth(totals->values[METRIC_T_NS], stretch->base.values[METRIC_T_NS]);
    for (size_t id = 0; id < layout_count(layout); id++) {
        if (layout_column(layout, id)->kind == KIND_HIGH_WATER &&
            totals->values[id] <= stretch->base.values[id]) {
            totals->values[id] = VALUE_UNKNOWN;
        }
    }
}
