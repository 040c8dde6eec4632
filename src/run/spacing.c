#include "spacing.h"

#include "timem/base/number.h"

/* A rank's tick can come just before the moment that it was set for. */
#define EARLY_NS NS_PER_MS

/* A peak is new if it beats the highest so far by 1/NEW_PEAK_PARTS. Growth by a fixed ratio cannot
 * go on for long, so such samples need no limit. */
#define NEW_PEAK_PARTS 64

/* Memory jumps if it changes by 1/JUMP_PARTS and by a least number of bytes. On average, one jump a
 * minute gets a sample of its own. */
#define JUMP_PARTS 4
#define JUMP_MIN_BYTES (UINT64_C(16) << 20)
#define JUMP_COST_NS (60 * NS_PER_S)
#define JUMPS_SAVED_MAX 30

uint64_t spacing_period_at(uint64_t t_ns)
{
    return t_ns < SPACING_FROM_NS       ? 0
           : t_ns < 3 * SPACING_FROM_NS ? NS_PER_S
           : t_ns < 6 * SPACING_FROM_NS ? 5 * NS_PER_S
                                        : 10 * NS_PER_S;
}

bool spacing_is_due(const struct spacing *spacing, uint64_t unix_ns)
{
    return !spacing->period_ns || (unix_ns + EARLY_NS) / spacing->period_ns !=
                                      (spacing->last_unix_ns + EARLY_NS) / spacing->period_ns;
}

static bool is_averaged(const struct column *column)
{
    return column->kind == KIND_GAUGE &&
           (column->unit == UNIT_PERCENT || column->unit == UNIT_HERTZ);
}

static bool memory_has_jumped(const struct spacing *spacing, const struct sample *reading,
                              const struct layout *layout)
{
    for (size_t id = 0; id < layout_count(layout); id++) {
        const struct column *column = layout_column(layout, id);
        uint64_t low = u64_min(reading->values[id], spacing->last[id]);
        uint64_t high = u64_max(reading->values[id], spacing->last[id]);
        if (column->kind == KIND_GAUGE && column->unit == UNIT_BYTES && high != VALUE_UNKNOWN &&
            high - low >= u64_max(low / JUMP_PARTS, JUMP_MIN_BYTES)) {
            return true;
        }
    }
    return false;
}

/* Whether a reading should be a sample by itself: a mark, the first after a long gap, or a jump in
 * memory, so that windows and plots place it well. */
static bool set_apart(struct spacing *spacing, const struct sample *reading,
                      const struct layout *layout)
{
    if (reading->trigger != TRIGGER_TICK ||
        reading->missed * reading->period_ns >= spacing->period_ns) {
        return true;
    }
    uint64_t t_ns = reading->values[METRIC_T_NS];
    if (spacing->jumps_paid_until_ns >= t_ns + JUMPS_SAVED_MAX * JUMP_COST_NS ||
        !memory_has_jumped(spacing, reading, layout)) {
        return false;
    }
    spacing->jumps_paid_until_ns = u64_max(spacing->jumps_paid_until_ns, t_ns) + JUMP_COST_NS;
    return true;
}

/* Merges a reading into the held sample. Returns true if it has a new peak, which must be sent at
 * once in case timem is killed. */
static bool merge(struct spacing *spacing, const struct sample *reading,
                  const struct layout *layout)
{
    struct sample *held = &spacing->held;
    bool is_first = spacing->readings++ == 0;
    if (is_first) {
        sample_reset(held, layout);
    }
    held->unix_ns = reading->unix_ns;
    held->trigger = reading->trigger;
    held->period_ns = reading->period_ns;
    held->missed += reading->missed;
    sample_fold(held, reading, layout);

    bool has_new_peak = false;
    for (size_t id = 0; id < layout_count(layout); id++) {
        const struct column *column = layout_column(layout, id);
        uint64_t value = reading->values[id];
        uint64_t highest = spacing->highest[id];
        bool is_known = value != VALUE_UNKNOWN;
        if (is_averaged(column)) {
            spacing->sums[id] = (is_first ? 0 : spacing->sums[id]) + (is_known ? value : 0);
            spacing->counts[id] = (is_first ? 0 : spacing->counts[id]) + is_known;
        } else if (is_known && (column->kind != KIND_COUNTER || id == METRIC_CGROUP_OOM_KILLS)) {
            has_new_peak |= u64_excess(value, highest) > highest / NEW_PEAK_PARTS;
        }
    }
    return has_new_peak;
}

void spacing_flush(struct spacing *spacing)
{
    const struct layout *layout = spacing->layout;
    struct sample *held = &spacing->held;
    if (spacing->readings == 0) {
        return;
    }
    spacing->readings = 0;
    spacing->last_unix_ns = held->unix_ns;
    /* Readers take `missed` times `period_ns` for the time that was lost. */
    if (held->trigger == TRIGGER_TICK && held->missed == 0) {
        held->period_ns = spacing->period_ns;
    }
    for (size_t id = 0; id < layout_count(layout); id++) {
        uint64_t *value = &held->values[id];
        if (spacing->counts[id] > 0) {
            /* Rounded up, since any use of a GPU at all counts as work. */
            *value = (spacing->sums[id] + spacing->counts[id] - 1) / spacing->counts[id];
        }
        spacing->last[id] = *value;
        spacing->highest[id] = u64_max(spacing->highest[id], *value == VALUE_UNKNOWN ? 0 : *value);
    }
    spacing->send(spacing->context, held);
}

void spacing_add(struct spacing *spacing, struct sample *reading)
{
    if (!spacing->period_ns) {
        spacing->send(spacing->context, reading);
        return;
    }
    bool is_apart = set_apart(spacing, reading, spacing->layout);
    bool is_due = spacing_is_due(spacing, reading->unix_ns);
    if (is_apart) {
        spacing_flush(spacing);
    }
    if (merge(spacing, reading, spacing->layout) || is_apart || is_due) {
        spacing_flush(spacing);
    }
}
