#include "pss_bound.h"

#include "timem/base/number.h"

/* The most that can be in use at `level`, if RSS has been no lower than `lowest_rss` since. */
static uint64_t bound_after(const struct pss_reading *reading, uint64_t lowest_rss, uint64_t level)
{
    return u64_min(reading->pss_bytes + u64_excess(level, lowest_rss), level) + reading->swap_bytes;
}

static void extend(struct pss_stretch *stretch, uint64_t level, uint64_t rss)
{
    stretch->lowest_rss = u64_min(stretch->lowest_rss, rss);
    stretch->highest_level = u64_max(stretch->highest_level, level);
    stretch->deepest_fall = u64_max(stretch->deepest_fall, u64_excess(stretch->highest_level, rss));
}

void pss_bound_add_sample(struct pss_bound *bound, uint64_t level, uint64_t rss)
{
    struct pss_stretch *since = &bound->since_last;
    since->high = u64_max(since->high, bound_after(&bound->last, since->lowest_rss, level));
    extend(since, level, rss);
    extend(&bound->after_request, level, rss);
}

void pss_bound_note_request(struct pss_bound *bound)
{
    bound->before_request = bound->since_last;
    bound->after_request = (struct pss_stretch){.lowest_rss = UINT64_MAX};
}

void pss_bound_add_reading(struct pss_bound *bound, const struct pss_reading *reading)
{
    const struct pss_stretch *before = &bound->before_request;
    uint64_t total = reading->pss_bytes + reading->swap_bytes;
    uint64_t fall =
        u64_max(before->deepest_fall, u64_excess(before->highest_level, reading->rss_bytes));
    bound->low = u64_max(bound->low, total);
    bound->high = u64_max(bound->high, u64_max(total, u64_min(before->high, total + fall)));
    bound->last = *reading;

    struct pss_stretch *since = &bound->since_last;
    *since = bound->after_request;
    since->high = bound_after(reading, reading->rss_bytes, since->highest_level);
    since->lowest_rss = u64_min(since->lowest_rss, reading->rss_bytes);
}

uint64_t pss_bound_high(const struct pss_bound *bound)
{
    return u64_max(bound->high, bound->since_last.high);
}
