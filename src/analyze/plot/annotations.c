#include "annotations.h"

#include "../common/series.h"

#include "timem/model/sample.h"

#include "timem/base/array.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A launcher takes a moment to signal all of its ranks. */
#define SAME_SIGNAL_SECONDS 1.0

static int compare_starts(const void *left, const void *right)
{
    const struct note *a = left;
    const struct note *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->end, b->end);
}

static int compare_longer_first(const void *left, const void *right)
{
    const struct note *a = left;
    const struct note *b = right;
    double excess = (a->end - a->start) - (b->end - b->start);
    return excess > 0 ? -1 : excess < 0 ? 1 : compare_starts(left, right);
}

static void append(struct notes *notes, const struct note *note)
{
    if (notes->count == NOTES_MAX) {
        qsort(notes->items, notes->count, sizeof *notes->items, compare_longer_first);
        notes->count = NOTES_MAX / 4 * 3;
        notes->left_out += NOTES_MAX - notes->count;
        ARRAY_SORT(notes->items, notes->count, compare_starts);
    }
    ARRAY_RESERVE(notes->items, notes->capacity, notes->count + 1);
    notes->items[notes->count++] = *note;
}

static bool is_open(const struct notes *notes)
{
    return notes->count > 0 && isinf(notes->items[notes->count - 1].end);
}

static void close_last(struct notes *notes, double time)
{
    if (is_open(notes)) {
        struct note *last = &notes->items[notes->count - 1];
        last->end = fmax(time, last->start);
    }
}

static void begin(struct notes *notes, double time, const char *text)
{
    close_last(notes, time);
    append(notes, &(struct note){time, INFINITY, label_of(text)});
}

void annotations_add_event(struct annotations *annotations, const cJSON *event)
{
    const char *type = json_get_text(event, "type");
    uint64_t t_ns = json_get_u64(event, "t_ns");
    if (!type || t_ns == VALUE_UNKNOWN) {
        return;
    }
    double time = seconds_of(t_ns);
    if (strcmp(type, "mark") == 0) {
        begin(&annotations->phases, time, json_get_text(event, "text"));
    } else if (strcmp(type, "signal") == 0) {
        const char *name = json_get_text(event, "name");
        begin(&annotations->signals, time, name ? name : "signal");
    } else if (strcmp(type, "rate") == 0 && json_get_u64(event, "period_ns") != 0) {
        close_last(&annotations->pauses, time);
    } else if (strcmp(type, "rate") == 0 && !is_open(&annotations->pauses)) {
        begin(&annotations->pauses, time, "paused");
    }
}

bool annotations_paused(const struct annotations *annotations, double start, double end)
{
    const struct notes *pauses = &annotations->pauses;
    return pauses->count > 0 && pauses->items[pauses->count - 1].start < end &&
           pauses->items[pauses->count - 1].end > start;
}

void annotations_finish(struct annotations *annotations, double end)
{
    struct notes *all[] = {&annotations->phases, &annotations->pauses, &annotations->signals};
    for (size_t i = 0; i < 3; i++) {
        close_last(all[i], end);
        ARRAY_SORT(all[i]->items, all[i]->count, compare_starts);
    }
}

static void take_if_empty(struct notes *notes, struct notes *other)
{
    if (notes->count == 0) {
        struct notes empty = *notes;
        *notes = *other;
        *other = empty;
    }
}

static bool has_signal(const struct notes *signals, size_t count, const struct note *signal)
{
    for (const struct note *known = signals->items; count > 0; known++, count--) {
        if (fabs(known->start - signal->start) <= SAME_SIGNAL_SECONDS &&
            strcmp(known->text.text, signal->text.text) == 0) {
            return true;
        }
    }
    return false;
}

void annotations_merge(struct annotations *annotations, struct annotations *other)
{
    take_if_empty(&annotations->phases, &other->phases);
    take_if_empty(&annotations->pauses, &other->pauses);
    take_if_empty(&annotations->signals, &other->signals);
    struct notes *signals = &annotations->signals;
    size_t known = signals->count;
    for (size_t i = 0; i < other->signals.count; i++) {
        if (!has_signal(signals, known < signals->count ? known : signals->count,
                        &other->signals.items[i])) {
            append(signals, &other->signals.items[i]);
        }
    }
    if (signals->count != known) {
        ARRAY_SORT(signals->items, signals->count, compare_starts);
    }
}

void annotations_free(struct annotations *annotations)
{
    free(annotations->phases.items);
    free(annotations->pauses.items);
    free(annotations->signals.items);
    *annotations = (struct annotations){0};
}
