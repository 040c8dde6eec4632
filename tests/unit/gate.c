#include "../../src/analyze/compare/comparison.h"
#include "random.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

#define TRIES 2000
#define RUNS_MAX 30

static double uniform(uint64_t *state)
{
    return ((double)(random_next(state) >> 11) + 0.5) / 0x1p53;
}

static double bell(uint64_t *state)
{
    return exp(0.04 * sqrt(-2 * log(uniform(state))) * cos(2 * M_PI * uniform(state)));
}

static double wide_bell(uint64_t *state)
{
    return pow(bell(state), 10);
}

/* A neighbour now and then takes the core. */
static double spiky(uint64_t *state)
{
    return bell(state) * (uniform(state) < 0.1 ? 2 : 1);
}

/* As a clock that counts in ticks gives. */
static double coarse(uint64_t *state)
{
    return 1 + 0.1 * (double)random_below(state, 2);
}

static double (*const noises[])(uint64_t *) = {bell, wide_bell, spiky, coarse};

/* The share of tries in which a 5% gate fails, when the new runs are `factor` times the base's. */
static double failure_rate(double noise(uint64_t *), size_t base_count, size_t new_count,
                           double factor)
{
    static struct repeat repeats[RUNS_MAX];
    long double values[SIDES][RUNS_MAX];
    struct row row = {.column = {.name = "cpu_ns"},
                      .runs = {{values[BASE], base_count}, {values[NEW], new_count}}};
    struct gate gate;
    struct comparison comparison = {
        .request = &(struct report_request){.gates = (const char *[]){"cpu=5%"}, .gate_count = 1},
        .sides = {{.repeats = repeats, .worst = repeats, .count = base_count},
                  {.repeats = repeats, .worst = repeats, .count = new_count}},
        .rows = {&row, 1, 1},
        .gates = &gate};
    for (size_t i = 0; i < RUNS_MAX; i++) {
        repeats[i].ending.is_complete = true;
    }
    cr_assert(freopen("/dev/null", "w", stderr), "for the warnings");
    uint64_t state = 100 * base_count + new_count;
    size_t failures = 0;
    for (size_t try = 0; try < TRIES; try++) {
        for (enum side_id side = 0; side < SIDES; side++) {
            for (size_t i = 0; i < row.runs[side].count; i++) {
                values[side][i] = 1e9 * noise(&state) * (side == NEW ? factor : 1);
            }
            run_values_sort(row.runs[side]);
            row.medians[side] = run_values_median(row.runs[side]);
        }
        gate = (struct gate){0};
        failures += gates_parse(&comparison) && gates_judge(&comparison) == REPORT_GATE_FAILED;
    }
    return (double)failures / TRIES;
}

Test(gate, identical_runs_seldom_fail_whatever_the_noise)
{
    static const size_t counts[][2] = {{3, 3}, {5, 5}, {10, 10}, {2, 5}, {19, 1}};
    /* One time in 20, and three standard errors of so many tries. */
    double most = 0.05 + 3 * sqrt(0.05 * 0.95 / TRIES);
    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
        for (size_t noise = 0; noise < ARRAY_LENGTH(noises); noise++) {
            cr_expect_leq(failure_rate(noises[noise], counts[i][0], counts[i][1], 1), most);
        }
        cr_expect_leq(failure_rate(bell, counts[i][0], counts[i][1], 1), 0.01);
        cr_expect_leq(failure_rate(bell, counts[i][0], counts[i][1], 1.05), most);
    }
    cr_expect_geq(failure_rate(bell, 1, 1, 1), 0.15, "this noise fails single runs once in five");
}

Test(gate, a_real_change_of_a_fifth_is_caught)
{
    cr_expect_geq(failure_rate(bell, 3, 3, 1.2), 0.9);
    cr_expect_geq(failure_rate(bell, 5, 5, 1.2), 0.99);
    cr_expect_geq(failure_rate(bell, 10, 1, 1.2), 0.9);
    cr_expect_geq(failure_rate(spiky, 10, 10, 1.2), 0.85);
}

/* How many pairs lie below the range, when no two pairs have the same change. */
static size_t pairs_below(size_t base_count, size_t new_count)
{
    long double base[REPEATS_MAX];
    long double new[REPEATS_MAX];
    uint64_t state = 1;
    for (size_t i = 0; i < REPEATS_MAX; i++) {
        base[i] = bell(&state);
        new[i] = bell(&state);
    }
    struct change_range range = noise_find_range((struct run_values){base, base_count},
                                                 (struct run_values){new, new_count});
    size_t below = 0;
    size_t above = 0;
    for (size_t i = 0; i < base_count * new_count; i++) {
        double change = percent_change(base[i % base_count], new[i / base_count]);
        below += change < range.low;
        above += change > range.high;
    }
    cr_expect_eq(below, above);
    return below;
}

Test(gate, the_range_has_the_critical_values_of_the_one_sided_test_at_five_percent)
{
    static const size_t cases[][3] = {{1, 1, 0},     {2, 2, 0},       {3, 3, 0},     {4, 4, 1},
                                      {5, 5, 4},     {10, 10, 27},    {3, 20, 11},   {39, 1, 1},
                                      {20, 20, 138}, {20, 300, 2340}, {21, 21, 154}, {30, 30, 338}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        cr_expect_eq(pairs_below(cases[i][0], cases[i][1]), cases[i][2], "case %zu", i);
    }
    cr_expect(noise_can_be_told(3, 3) && noise_can_be_told(2, 5) && noise_can_be_told(19, 1));
    cr_expect(!noise_can_be_told(2, 4) && !noise_can_be_told(1, 18) && !noise_can_be_told(1, 1));
}

Test(gate, amounts_are_read_as_people_type_them)
{
    static const struct {
        const char *text;
        enum unit unit;
        long double amount; /* -1 if it is refused */
    } cases[] = {{"2G", UNIT_BYTES, 0x1p31},    {"2g", UNIT_BYTES, 0x1p31},
                 {"2Gi", UNIT_BYTES, 0x1p31},   {"1.5 GiB", UNIT_BYTES, 0x3p29},
                 {"2GB", UNIT_BYTES, 2e9},      {"500M", UNIT_BYTES, 500 << 20},
                 {"4096B", UNIT_BYTES, 4096},   {"0", UNIT_BYTES, 0},
                 {"2000", UNIT_BYTES, -1},      {"90s", UNIT_BYTES, -1},
                 {"1,5G", UNIT_BYTES, -1},      {"1e308G", UNIT_BYTES, -1},
                 {"90s", UNIT_NS, 90e9},        {"1.5h", UNIT_NS, 5400e9},
                 {"1h30m", UNIT_NS, 5400e9},    {"1:30:00", UNIT_NS, 5400e9},
                 {"2 hours", UNIT_NS, 7200e9},  {"90sec", UNIT_NS, 90e9},
                 {"250ms", UNIT_NS, 25e7},      {"90", UNIT_NS, -1},
                 {"2G", UNIT_NS, -1},           {"500M", UNIT_NS, -1},
                 {"8", UNIT_COUNT, 8},          {"0.5", UNIT_COUNT, 0.5},
                 {"0.7k", UNIT_COUNT, 700},     {"2e9", UNIT_COUNT, 2e9},
                 {"3G", UNIT_COUNT, 3e9},       {"5m", UNIT_COUNT, -1},
                 {"2GiB", UNIT_COUNT, -1},      {"1.2.3", UNIT_COUNT, -1},
                 {"80", UNIT_PERCENT, 80},      {"2kWh", UNIT_MICROJOULES, 7.2e12},
                 {"5mJ", UNIT_MICROJOULES, -1}, {"2.4GHz", UNIT_HERTZ, 2.4e9}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        long double amount;
        bool fits = limit_parse_amount(cases[i].text, cases[i].unit, &amount);
        cr_expect((fits ? amount : -1) == cases[i].amount, "%s", cases[i].text);
    }
}
