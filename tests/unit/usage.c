#include "../../src/fold/cpu_levels.h"
#include "../../src/sources/pss/pss_bound.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

#include <criterion/criterion.h>

Test(cpu_levels, a_short_parallel_phase_counts_by_its_work)
{
    static struct cpu_levels levels;
    cr_assert_eq(cpu_levels_needed(&levels, (struct cpu_level){0}), 1);
    cpu_levels_add(&levels, 90 * NS_PER_S, 93 * NS_PER_S);
    cr_assert_eq(cpu_levels_needed(&levels, (struct cpu_level){0}), 1);
    /* On 8 CPUs this phase would take 10 s longer: a tenth of the run. */
    cpu_levels_add(&levels, 10 * NS_PER_S, 160 * NS_PER_S);
    cr_assert_eq(cpu_levels_needed(&levels, (struct cpu_level){0}), 8);
}

Test(cpu_levels, two_busy_threads_need_two)
{
    static struct cpu_levels levels;
    cpu_levels_add(&levels, NS_PER_S, 2010 * NS_PER_MS);
    cpu_levels_add(&levels, NS_PER_S, 1900 * NS_PER_MS);
    cr_assert_eq(cpu_levels_needed(&levels, (struct cpu_level){0}), 2);
}

/* Each rise is taken for a fork, and each fall for an exit. */
static void add_samples(struct pss_bound *bound, const uint64_t *rss)
{
    for (; *rss; rss++) {
        uint64_t before = bound->after_request.last_rss ? bound->after_request.last_rss
                                                        : bound->since_last.last_rss;
        pss_bound_add_step(bound, &(struct footprint_step){.rss_before = before,
                                                           .rss = *rss,
                                                           .level = *rss,
                                                           .fallen = u64_excess(before, *rss),
                                                           .joined = u64_excess(*rss, before)});
    }
}

static void read_at_once(struct pss_bound *bound, const struct pss_reading *reading)
{
    pss_bound_note_request(bound);
    pss_bound_add_reading(bound, reading);
}

Test(pss_bound, forks_during_a_slow_reading_are_no_spike)
{
    struct pss_bound bound = {0};
    add_samples(&bound, (uint64_t[]){400, 1200, 0});
    pss_bound_note_request(&bound);
    add_samples(&bound, (uint64_t[]){1600, 2300, 0});
    pss_bound_add_reading(&bound, &(struct pss_reading){.rss_bytes = 1200, .pss_bytes = 400});
    add_samples(&bound, (uint64_t[]){2400, 0});
    read_at_once(&bound, &(struct pss_reading){.rss_bytes = 2400, .pss_bytes = 800});
    cr_assert_eq(pss_bound_high(&bound), 800);
}

Test(pss_bound, a_reading_corrects_the_samples_on_both_sides)
{
    struct pss_bound bound = {0};
    add_samples(&bound, (uint64_t[]){400, 2000, 2400, 0});
    cr_assert_eq(pss_bound_high(&bound), 2400);
    read_at_once(&bound, &(struct pss_reading){.rss_bytes = 2400, .pss_bytes = 800});
    add_samples(&bound, (uint64_t[]){2400, 900, 400, 0});
    cr_assert(bound.low == 800 && pss_bound_high(&bound) == 800);
}

Test(pss_bound, growth_that_no_reading_saw_is_kept)
{
    const struct pss_reading steady = {.rss_bytes = 2400, .pss_bytes = 800, .swap_bytes = 50};
    struct pss_bound bound = {0};
    read_at_once(&bound, &steady);
    add_samples(&bound, (uint64_t[]){2400, 2700, 2400, 0});
    cr_assert_eq(pss_bound_high(&bound), 1150);
    read_at_once(&bound, &steady);
    cr_assert(bound.low == 850 && pss_bound_high(&bound) == 1150);
}

static const struct pss_reading forked = {.rss_bytes = 600, .pss_bytes = 150, .huge_bytes = 300};

Test(pss_bound, pages_may_be_copied_just_before_an_exit)
{
    struct pss_bound bound = {0};
    read_at_once(&bound, &forked);
    struct footprint_step step = {
        .rss_before = 600, .rss = 150, .level = 150, .fallen = 450, .faulted = 200};
    pss_bound_add_step(&bound, &step);
    read_at_once(&bound, &(struct pss_reading){.rss_bytes = 150, .pss_bytes = 150});
    cr_assert(bound.low == 150 && pss_bound_high(&bound) == 350);
}

Test(pss_bound, a_fresh_fork_does_not_hide_the_copies_of_the_worker_it_replaces)
{
    struct pss_bound bound = {0};
    read_at_once(&bound, &forked);
    struct footprint_step step = {.rss_before = 600, .rss = 600, .level = 600, .faulted = 150};
    pss_bound_add_step(&bound, &step);
    step.faulted = 0;
    step.fallen = step.joined = 150;
    pss_bound_add_step(&bound, &step);
    read_at_once(&bound, &forked);
    cr_assert_eq(pss_bound_high(&bound), 300);
}

Test(pss_bound, an_old_kernel_copies_a_huge_page_with_one_fault)
{
    struct pss_bound bound = {.pages_per_huge_copy = 512};
    read_at_once(&bound, &forked);
    pss_bound_add_step(&bound, &(struct footprint_step){
                                   .rss_before = 600, .rss = 600, .level = 600, .faulted = 1});
    cr_assert_eq(pss_bound_high(&bound), 451);
}
