/* What the ranks of a large node lock. The kernel charges each ring with one more page. */
#include "../../src/sources/perf/budget.h"

#include "timem/base/number.h"

#include <criterion/criterion.h>

#define KIB ((uint64_t)1024)
#define MIB (KIB * KIB)
#define CPUS 256
#define RANKS 128

static const struct perf_ring_needs sets[] = {
    {8 * KIB, MIB, PERF_PROFILE_PERCENT, false, false},
    {4 * KIB, 512 * KIB, (100 - PERF_PROFILE_PERCENT) / 2, false, false},
    {4 * KIB, 256 * KIB, (100 - PERF_PROFILE_PERCENT) / 2, true, false},
};

static uint64_t cost_of(const struct budget *budget, struct ring_plan plan, size_t own,
                        size_t other)
{
    return own * (plan.own_bytes + budget->page_bytes) +
           (plan.other_bytes ? other * (plan.other_bytes + budget->page_bytes) : 0);
}

/* What a rank locks if it shrinks each set to its allowance. */
static uint64_t lock(const struct budget *budget, size_t own, bool pool_is_empty, bool *watches_all)
{
    const size_t other = CPUS - own;
    uint64_t total = 0;
    *watches_all = true;
    for (const struct perf_ring_needs *set = sets; set < sets + ARRAY_LENGTH(sets); set++) {
        struct ring_plan plan = budget_plan(budget, set, own, other);
        while (pool_is_empty && cost_of(budget, plan, own, other) > budget_allowance(budget, set) &&
               budget_shrink(budget, set, &plan)) {
        }
        total += cost_of(budget, plan, own, other);
        *watches_all &= other == 0 || plan.other_bytes > 0;
    }
    return total;
}

Test(budget, a_rank_watches_every_cpu_within_its_own_limit_however_it_is_bound)
{
    for (size_t own = 1; own <= CPUS; own++) {
        struct budget budget = {4 * KIB, own * 516 * KIB, 8 * MIB, 1};
        bool watches_all;
        cr_assert_leq(lock(&budget, own, true, &watches_all), 8 * MIB, "on %zu CPUs", own);
        cr_assert(watches_all);
    }
}

Test(budget, bound_ranks_fit_the_pool_alone)
{
    for (uint64_t page = 4 * KIB; page <= 64 * KIB; page *= 4) {
        uint64_t pool = CPUS * (512 * KIB + page);
        struct budget budget = {page, pool / RANKS, 0, RANKS};
        bool watches_all;
        cr_assert_leq(RANKS * lock(&budget, CPUS / RANKS, false, &watches_all), pool);
        cr_assert_not(watches_all);
    }
}

Test(budget, a_small_machine_gets_the_rings_that_it_wants)
{
    struct budget budget = {4 * KIB, 516 * KIB * 2, 8 * MIB, 1};
    for (const struct perf_ring_needs *set = sets; set < sets + ARRAY_LENGTH(sets); set++) {
        cr_assert_eq(budget_plan(&budget, set, 2, 0).own_bytes, set->wanted_bytes);
    }
}
