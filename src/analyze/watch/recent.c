#include "recent.h"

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

static void fold(struct recent_slot *slot, double value, double seconds)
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
        fold(&sum, slot->mean, slot->seconds);
    }
    return sum.mean;
}

static void add_span(void *context, struct span span)
{
    struct recent *recent = context;
    if (!recent->slots && !(recent->slots = calloc(RECENT_SLOTS, sizeof *recent->slots))) {
        return;
    }
    int64_t cleared = recent->newest;
    recent->newest = (int64_t)(span.end / recent->step);
    for (int64_t number = recent->newest; number > cleared && number >= oldest_slot(recent);
         number--) {
        *slot_at(recent, number) = (struct recent_slot){0};
    }
    int64_t first = (int64_t)(span.start / recent->step);
    for (int64_t number = recent->newest; number >= first && number >= oldest_slot(recent);
         number--) {
        double from = number == first ? span.start : (double)number * recent->step;
        double to = number == recent->newest ? span.end : (double)(number + 1) * recent->step;
        /* A lone reading has no length, and must still show. */
        fold(slot_at(recent, number), span.mean, to - from > 1e-6 ? to - from : 1e-6);
    }
    recent->end = span.end;
    recent->present = span.instant || span.end - span.start >= PRESENT_SECONDS
                          ? span.mean
                          : find_present_rate(recent, &span);
}

struct span_sink recent_sink(struct recent *recent)
{
    return (struct span_sink){add_span, recent};
}

void recent_add_to(const struct recent *recent, int64_t last, bool holds, double *sums)
{
    int64_t first = last - RECENT_SHOWN + 1;
    int64_t end = holds || last < recent->newest ? last : recent->newest;
    int64_t number = first > oldest_slot(recent) ? first : oldest_slot(recent);
    for (size_t at = (size_t)(number % RECENT_SLOTS); recent->slots && number <= end; number++) {
        const struct recent_slot *slot = &recent->slots[at];
        double *sum = &sums[number - first];
        if (number > recent->newest || slot->seconds > 0) {
            *sum = (isnan(*sum) ? 0 : *sum) +
                   (number > recent->newest ? recent->present : (double)slot->mean);
        }
        at = at + 1 < RECENT_SLOTS ? at + 1 : 0;
    }
}

void recent_free(struct recent *recent)
{
    free(recent->slots);
    recent->slots = NULL;
}
