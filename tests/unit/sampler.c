#include "../../src/run/sampler.h"
#include "fake_kernel.h"

#include "timem/base/clock.h"

#include <criterion/criterion.h>

#define FREQ 1000
#define SAMPLE_COST_NS (5 * NS_PER_MS)

static void burn(void *state, struct sample *sample)
{
    (void)state;
    (void)sample;
    uint64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + SAMPLE_COST_NS;
    while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
    }
}

static const struct source costly = {.sample = burn};
static const struct sources sources = {.count = 1, .open = {{.source = &costly}}};
static const struct config config;
static struct layout layout;
static struct source_context context = {.config = &config, .layout = &layout};
static struct sampler sampler;

/* There is no timer: a test ticks by hand, and finds ten ticks or more due. */
static void start(void)
{
    fake_boot();
    context.tree = proctree_create(&layout);
    proctree_start(context.tree, fake_fork(FAKE_TIMEM, 5000000)->pid);
    cr_assert_eq(sampler_open(&sampler, &context, &sources), 0);
    schedule_start(&sampler.schedule, FREQ, false, clock_boot_ns() - 10 * NS_PER_S / FREQ);
}

static void stop(void)
{
    proctree_destroy(context.tree);
}

TestSuite(sampler, .init = start, .fini = stop);

Test(sampler, a_costly_sample_earns_a_rest_as_long_as_itself)
{
    uint64_t began_ns = clock_boot_ns();
    sampler_tick(&sampler);
    cr_assert_eq(sampler.taken, 1);
    cr_assert_eq(sampler.throttled, 0);
    /* The two clocks can run at slightly different speeds. */
    cr_assert_geq(sampler.rest_until_ns, began_ns + 2 * SAMPLE_COST_NS * 99 / 100);
}

Test(sampler, ticks_during_a_rest_count_as_throttled_and_missed)
{
    sampler.rest_until_ns = clock_boot_ns() + 3600 * NS_PER_S;
    sampler_tick(&sampler);
    cr_assert_eq(sampler.taken, 0);
    cr_assert_geq(sampler.throttled, 10);
    cr_assert_eq(sampler.missed_since_last, sampler.throttled);
}
