#include "pss_bound.h"

#include "timem/number.h"

void pss_bound_add_sample(struct pss_bound *bound, uint64_t level, uint64_t rss)
{
    uint64_t resident = bound->last.pss_bytes + u64_excess(level, bound->lowest_rss);
    bound->high_since =
        u64_max(bound->high_since, u64_min(resident, level) + bound->last.swap_bytes);
    bound->lowest_rss = u64_min(bound->lowest_rss, rss);
    bound->highest_level = u64_max(bound->highest_level, level);
    bound->deepest_fall = u64_max(bound->deepest_fall, u64_excess(bound->highest_level, rss));
}

void pss_bound_add_reading(struct pss_bound *bound, const struct pss_reading *reading)
{
    uint64_t total = reading->pss_bytes + reading->swap_bytes;
    uint64_t fall =
        u64_max(bound->deepest_fall, u64_excess(bound->highest_level, reading->rss_bytes));
    uint64_t high = u64_max(total, u64_min(bound->high_since, total + fall));
    *bound = (struct pss_bound){.low = u64_max(bound->low, total),
                                .high = u64_max(bound->high, high),
                                .last = *reading,
                                .lowest_rss = reading->rss_bytes};
}

uint64_t pss_bound_high(const struct pss_bound *bound)
{
    return u64_max(bound->high, bound->high_since);
}
