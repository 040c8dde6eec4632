#include "phases.h"

#include "timem/base/array.h"
#include "timem/base/number.h"

#include <stdlib.h>

void phases_init(struct phases *phases, const struct layout *layout, uint64_t origin_ns)
{
    *phases = (struct phases){.layout = layout, .open.from_ns = origin_ns};
    interval_begin_run(&phases->interval, origin_ns);
    sample_clear(&phases->last);
}

void phases_free(struct phases *phases)
{
    free(phases->list);
    free(phases->pending);
    tally_free(&phases->by_name);
}

static uint64_t sum_of(uint64_t a, uint64_t b)
{
    return a == VALUE_UNKNOWN || b == VALUE_UNKNOWN ? VALUE_UNKNOWN : a + b;
}

static void merge(struct phase *sum, const struct phase *phase, const struct layout *layout)
{
    if (sum->marks == 0) {
        *sum = *phase;
        return;
    }
    struct sample totals = phase->totals;
    for (size_t id = 0; id < layout_count(layout); id++) {
        if (layout_column(layout, id)->kind == KIND_COUNTER) {
            totals.values[id] = sum_of(totals.values[id], sum->totals.values[id]);
        }
    }
    sample_fold(&sum->totals, &totals, layout);
    sum->name = sum->name == phase->name ? sum->name : NULL;
    sum->marks += phase->marks;
    sum->to_ns = phase->to_ns;
}

static bool close_phase(struct phases *phases)
{
    struct phase *phase = &phases->open;
    interval_totals(&phases->interval, phases->layout, &phase->totals);
    phase->to_ns = phases->last.values[METRIC_T_NS];
    if (phase->marks == 0 && phase->to_ns == phase->from_ns) {
        return true;
    }
    if (phase->marks > 0) {
        merge(phase->name ? tally_find(&phases->by_name, phase->name)->data : &phases->unlisted,
              phase, phases->layout);
    }
    if (phases->count > PHASES_LISTED_MAX) {
        merge(&phases->list[PHASES_LISTED_MAX], phase, phases->layout);
    } else if (ARRAY_RESERVE(phases->list, phases->capacity, phases->count + 1)) {
        phases->list[phases->count++] = *phase;
    } else {
        return false;
    }
    return true;
}

/* The last sample ends one phase and starts the next, for each mark that it has reached. */
static bool reach_marks(struct phases *phases)
{
    uint64_t now = phases->last.values[METRIC_T_NS];
    for (; phases->pending_done < phases->pending_count; phases->pending_done++) {
        const struct pending_mark *mark = &phases->pending[phases->pending_done];
        if (now == VALUE_UNKNOWN || mark->t_ns > now) {
            return true;
        }
        if (!close_phase(phases)) {
            return false;
        }
        phases->is_inexact |= mark->t_ns != now;
        phases->open = (struct phase){.name = mark->name, .marks = 1, .from_ns = now};
        interval_begin(&phases->interval, &phases->last);
        interval_add(&phases->interval, &phases->last, phases->layout);
    }
    phases->pending_count = phases->pending_done = 0;
    return true;
}

static bool add_mark(struct phases *phases, const char *text, uint64_t t_ns)
{
    struct tally_entry *entry = tally_find(&phases->by_name, text);
    if (!entry && phases->by_name.count <= PHASES_LISTED_MAX) {
        entry = tally_add(&phases->by_name, text, 0);
        if (!entry || !(entry->data = calloc(1, sizeof(struct phase)))) {
            return false;
        }
    }
    if (!ARRAY_RESERVE(phases->pending, phases->pending_capacity, phases->pending_count + 1)) {
        return false;
    }
    phases->pending[phases->pending_count++] =
        (struct pending_mark){t_ns, entry ? entry->key : NULL};
    return true;
}

bool phases_add(struct phases *phases, const struct record *record)
{
    const char *text = record_mark(record);
    if (record->sample) {
        interval_add(&phases->interval, record->sample, phases->layout);
        sample_copy(&phases->last, record->sample, phases->layout);
    } else if (text && !add_mark(phases, text, json_get_u64(record->event, "t_ns"))) {
        return false;
    }
    return reach_marks(phases);
}

bool phases_finish(struct phases *phases)
{
    /* The mark that ends a window starts nothing inside it. */
    uint64_t end_ns = phases->last.values[METRIC_T_NS];
    return phases->open.marks == 0 || end_ns == phases->open.from_ns || close_phase(phases);
}
