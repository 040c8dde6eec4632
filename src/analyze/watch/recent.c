#include "recent.h"

#include "timem/base/number.h"

#include <math.h>
#include <stdlib.h>

#define PRESENT_SECONDS 2

static struct recent_slot *slot_at(const struct recent *recent, int64_t number)
{
    return &recent->slots[number % RECENT_SLOTS];
}

static int64_t oldest_slot(const struct recent *recent)
{
    return recent->newest >= RECENT_SLOTS ? recent->newest - RECENT_SLOTS + 1 : 0;
}

static void add_to_mean(struct recent_slot *slot, double value, double seconds)
{
    slot->seconds += (float)seconds;
    slot->mean += (float)((value - slot->mean) * seconds / slot->seconds);
}

static double find_present_rate(const struct recent *recent, const struct span *span)
{
    if (recent->step > PRESENT_SECONDS) {
        return span->mean;
    }
    struct recent_slot sum = {0};
    for (int64_t number = recent->newest;
         number >= oldest_slot(recent) && sum.seconds < PRESENT_SECONDS - recent->step / 2;
         number--) {
        const struct recent_slot *slot = slot_at(recent, number);
        if (slot->seconds == 0) {
            break;
        }
        add_to_mean(&sum, slot->mean, slot->seconds);
    }
    return sum.mean;
}

static void add_span(void *context, struct span *span)
{
    struct recent *recent = context;
    int64_t cleared = recent->slots ? recent->newest : -1;
    recent->newest = (int64_t)(span->end / recent->step);
    if (recent->capacity < RECENT_SLOTS && recent->capacity <= (size_t)recent->newest) {
        recent->capacity = u64_min(2 * (uint64_t)recent->newest + 1, RECENT_SLOTS);
        recent->slots = reallocarray(recent->slots, recent->capacity, sizeof *recent->slots);
    }
    for (int64_t number = recent->newest; number > cleared && number >= oldest_slot(recent);
         number--) {
        *slot_at(recent, number) = (struct recent_slot){0};
    }
    int64_t first = (int64_t)(span->start / recent->step);
    for (int64_t number = recent->newest; number >= first && number >= oldest_slot(recent);
         number--) {
        double from = number == first ? span->start : (double)number * recent->step;
        double to = number == recent->newest ? span->end : (double)(number + 1) * recent->step;
        /* A lone value has no length, and must still show. */
        add_to_mean(slot_at(recent, number), span->mean, to - from > 1e-6 ? to - from : 1e-6);
    }
    recent->present = span->instant || span->end - span->start >= PRESENT_SECONDS
                          ? span->mean
                          : find_present_rate(recent, span);
}

struct span_sink recent_sink(struct recent *recent)
{
    return (struct span_sink){add_span, recent};
}

void recent_add_to(const struct recent *recent, int64_t last, bool holds, double *sums)
{
    int64_t first = last - RECENT_SHOWN + 1;
    /* A sliver of a slot at a run's end would be added to the whole slot of the step after it. */
    bool ends_in_sliver =
        recent->newest > 0 && slot_at(recent, recent->newest)->seconds < recent->step / 2;
    int64_t end = holds || last <= recent->newest ? last : recent->newest - ends_in_sliver;
    int64_t number = first > oldest_slot(recent) ? first : oldest_slot(recent);
    for (; recent->slots && number <= end; number++) {
        bool is_held = number > recent->newest;
        if (is_held || slot_at(recent, number)->seconds > 0) {
            double *sum = &sums[number - first];
            *sum = (isnan(*sum) ? 0 : *sum) +
                   (is_held ? recent->present : (double)slot_at(recent, number)->mean);
        }
    }
}

void recent_free(struct recent *recent)
{
    free(recent->slots);
}
