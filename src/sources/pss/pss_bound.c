#include "pss_bound.h"

#include "timem/base/number.h"

uint64_t pss_reading_needed(const struct pss_reading *reading)
{
    return u64_excess(reading->pss_bytes, reading->file_bytes + reading->lazy_bytes) +
           reading->swap_bytes;
}

/* The most that can be in use at `level`, a stretch after the last reading. */
static uint64_t bound_after(const struct pss_bound *bound, const struct pss_stretch *stretch,
                            uint64_t level)
{
    const struct pss_reading *reading = &bound->last;
    uint64_t copied = stretch->faulted +
                      u64_min(stretch->faulted * bound->pages_per_huge_copy, reading->huge_bytes);
    uint64_t overcount =
        u64_excess(reading->rss_bytes, reading->pss_bytes + stretch->fallen + copied);
    return u64_excess(level, overcount) + reading->swap_bytes;
}

static void extend(const struct pss_bound *bound, struct pss_stretch *stretch,
                   const struct footprint_step *step)
{
    /* Processes may have copied their pages just before they gave them up. */
    uint64_t level = u64_max(step->level, step->rss_before);
    stretch->faulted += step->faulted;
    stretch->high = u64_max(stretch->high, bound_after(bound, stretch, level));
    stretch->fallen += step->fallen;
    stretch->high = u64_max(stretch->high, bound_after(bound, stretch, step->rss));
    stretch->joined += step->joined;
    stretch->highest_level = u64_max(stretch->highest_level, level);
    stretch->last_rss = step->rss;
}

void pss_bound_add_step(struct pss_bound *bound, const struct footprint_step *step)
{
    extend(bound, &bound->since_last, step);
    extend(bound, &bound->after_request, step);
}

void pss_bound_note_request(struct pss_bound *bound)
{
    bound->before_request = bound->since_last;
    bound->after_request = (struct pss_stretch){0};
}

void pss_bound_add_reading(struct pss_bound *bound, const struct pss_reading *reading)
{
    const struct pss_stretch *before = &bound->before_request;
    uint64_t total = reading->pss_bytes + reading->swap_bytes;
    uint64_t freed =
        u64_min(before->fallen + u64_excess(before->last_rss, reading->rss_bytes),
                u64_excess(before->highest_level, reading->rss_bytes) + before->joined);
    bound->low = u64_max(bound->low, pss_reading_needed(reading));
    bound->high = u64_max(bound->high, u64_max(total, u64_min(before->high, total + freed)));
    bound->last = *reading;

    /* Whether the highest level came before the falls or after is no longer known. */
    struct pss_stretch *since = &bound->since_last;
    *since = bound->after_request;
    since->high = bound_after(bound, since, since->highest_level);
}

uint64_t pss_bound_high(const struct pss_bound *bound)
{
    return u64_max(bound->high, bound->since_last.high);
}
