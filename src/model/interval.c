#include "timem/model/interval.h"

#include "timem/model/amount.h"

void interval_begin_run(struct interval *interval, uint64_t origin_ns)
{
    interval->base = (struct sample){.values[METRIC_T_NS] = origin_ns};
    /* What the peak was before an earlier window is known only from its first sample. */
    interval->awaits_peaks = origin_ns > 0;
    sample_clear(&interval->highest);
}

void interval_begin(struct interval *interval, const struct sample *base)
{
    interval->base = *base;
    interval->awaits_peaks = false;
    sample_clear(&interval->highest);
}

/* Linux tells the peak of a child that has ended only at the command's exit, and does not date it.
 * An interval that stayed far below the peak of an earlier one is not blamed for it. */
static bool has_earlier_peak(const struct interval *interval, const struct sample *sample)
{
    uint64_t before = interval->base.values[METRIC_PEAK_RSS_BYTES];
    return sample->trigger == TRIGGER_EXIT && before != VALUE_UNKNOWN &&
           interval->highest.values[METRIC_PEAK_RSS_BYTES] <= before &&
           interval->highest.values[METRIC_RSS_BYTES] < before / 2;
}

void interval_add(struct interval *interval, const struct sample *sample,
                  const struct layout *layout)
{
    for (size_t id = 0; interval->awaits_peaks && id < layout_count(layout); id++) {
        if (layout_column(layout, id)->kind == KIND_HIGH_WATER) {
            interval->base.values[id] = sample->values[id];
        }
    }
    interval->awaits_peaks = false;
    if (has_earlier_peak(interval, sample)) {
        interval->base.values[METRIC_PEAK_RSS_BYTES] = sample->values[METRIC_PEAK_RSS_BYTES];
    }
    sample_fold(&interval->highest, sample, layout);
}

void interval_rebase(const struct interval *interval, struct sample *sample,
                     const struct layout *layout)
{
    for (size_t id = 0; id < layout_count(layout); id++) {
        if (layout_column(layout, id)->kind == KIND_COUNTER && id != METRIC_T_NS) {
            sample->values[id] = amount_growth(sample->values[id], interval->base.values[id]);
        }
    }
}

void interval_totals(const struct interval *interval, const struct layout *layout,
                     struct sample *totals)
{
    sample_copy(totals, &interval->highest, layout);
    interval_rebase(interval, totals, layout);
    totals->values[METRIC_T_NS] =
        amount_growth(totals->values[METRIC_T_NS], interval->base.values[METRIC_T_NS]);
    for (size_t id = 0; id < layout_count(layout); id++) {
        if (layout_column(layout, id)->kind == KIND_HIGH_WATER &&
            totals->values[id] <= interval->base.values[id]) {
            totals->values[id] = VALUE_UNKNOWN;
        }
    }
}
